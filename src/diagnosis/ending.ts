import type { Facts } from './facts.js';

type Ending = Pick<Facts, 'exitCode' | 'signal'>;

const quotedStatus =
  /\b(?:exit(?:ed)?|return|ended)(?: with)?(?: exit| error)?(?:[ _]?(?:code|status))?[ :=('"]{1,6}(\d{1,3})\b/i;
const quotedSignal =
  /= {1,5}EXIT CODE: (9|15)\b|\bsignal:? (?:termination: |number )?(\d{1,2})\b|\b(?:code|status|(?:exit|return) value):? -(?!1\b)(\d\d?)\b(?!\.\d)/i;
const namedSignals: readonly (readonly [number, RegExp])[] = [
  [9, /\bKilled\b|\bSIGKILL\b/],
  [15, /\bTerminated\b|\bSIGTERM\b|got signal/],
  [10, /\bSIGUSR1\b|User defined signal 1/],
  [12, /\bSIGUSR2\b|User defined signal 2/],
  [1, /\bSIGHUP\b|\bHangup\b/],
  [2, /\bSIGINT\b/],
];

/** The exit status and the signal, as they were given or else as the evidence quotes them. */
export function endingIn(given: Ending, evidence: readonly string[]): Ending {
  const said = evidence.join('\n');
  const exitCode = given.exitCode || Number(quotedStatus.exec(said)?.[1]) || undefined;
  // A shell adds 128 to the signal, and PBS 256.
  const byStatus = exitCode && exitCode > 128 && exitCode % 128 < 32 ? exitCode % 128 : undefined;
  const signal =
    given.signal ||
    byStatus ||
    Number(quotedSignal.exec(said)?.slice(1).find(Boolean)) ||
    namedSignals.find(([, words]) => words.test(said))?.[0];
  return { exitCode, signal };
}
