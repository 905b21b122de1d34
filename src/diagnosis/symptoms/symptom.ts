import type { Cause } from '../../model/causes.js';
import type { Wording } from '../../schedulers/wordings.js';
import type { Facts } from '../facts.js';

/**
 * How directly a message shows why a job died.
 * - `fault`: it names what went wrong.
 * - `setup`: a step that prepares the job's environment failed. Scripts often go on, and then miss a program.
 * - `missing`: a program, library or file is missing, perhaps because of such a step.
 * - `crash`: the program died, and the message does not say why.
 * - `aftermath`: what the other processes of a job say once one of them has died or stalled.
 * - `ending`: how a launcher or a library reports any failure.
 */
export type Role = 'fault' | 'setup' | 'missing' | 'crash' | 'aftermath' | 'ending';

/** The named groups of the wording that matched, and the whole `line`. */
export type Words = Partial<Record<string, string>> & { line: string };

/** One kind of failure that shows in a job's own output, and its cure. */
export interface Symptom {
  name: string;
  /** The likeliest cause. `diagnose` takes it as a hint; a campaign's verdict never depends on it. */
  cause: Cause;
  role: Role;
  /** Each is tried on one line at a time. */
  wordings: readonly Wording[];
  /** The numbers of the signals whose deaths it explains, for a job that left only its exit status. */
  signals?: readonly number[];
  /** It counts in an `NCCL WARN` line too. NCCL labels its fatal errors so, as well as harmless ones. */
  inNcclWarning?: boolean;
  /** Scripts often outlive it, so it counts only among a log's last lines. */
  onlyAtEnd?: boolean;
  /** A sentence or two for each step, the likeliest cure first. */
  advice: (words: Words, facts: Facts) => (string | false | undefined)[];
}

export function stepsOf(symptom: Symptom, words: Words, facts: Facts): string[] {
  return symptom.advice(words, facts).filter((step) => typeof step === 'string');
}
