// Finds the known symptoms in a job's output, and chooses those that explain its end.
import { brief, type Clue } from '../../model/clues.js';
import { withoutSystemErrors } from '../../policy/application-messages.js';
import { collectiveSymptoms } from './collectives.js';
import { containerSymptoms } from './containers.js';
import { crashSymptoms } from './crashes.js';
import { environmentSymptoms } from './environment.js';
import { fileSymptoms } from './files.js';
import { gpuSymptoms } from './gpu.js';
import { blamesOutside, findLastWords, type LastWords, withMessage } from './last-words.js';
import { mpiSymptoms } from './mpi.js';
import { programSymptoms } from './programs.js';
import { runtimeSymptoms } from './runtimes.js';
import { shellSymptoms } from './shell.js';
import { stepSymptoms } from './steps.js';
import type { Role, Symptom, Words } from './symptom.js';

/** A line goes to the first symptom that matches it, so particular ones precede the general ones for files and signals. */
export const symptoms: readonly Symptom[] = [
  ...gpuSymptoms,
  ...stepSymptoms,
  ...fileSymptoms.filter(({ cause }) => cause === 'disk-quota'),
  ...collectiveSymptoms,
  ...mpiSymptoms,
  ...runtimeSymptoms,
  ...programSymptoms,
  ...environmentSymptoms,
  ...shellSymptoms,
  ...containerSymptoms,
  ...fileSymptoms.filter(({ cause }) => cause !== 'disk-quota'),
  ...crashSymptoms,
];

export interface Sighting {
  symptom: Symptom;
  words: Words;
  /** The numbers of its last line and of its first. */
  at: number;
  first: number;
  /** The line, cut around the match. */
  quotation: string;
}

const warning = /\b(?:WARN(?:ING)?|INFO|DEBUG)\b|[Ww]arning\b|: [WI] (?:tensorflow|external)\//;
/** TensorFlow and JAX call it an error to find no GPU, and often go on without one. It counts only at a log's end. */
const mayGoOn = /failed call to cuInit/;
const endLines = 12;
/** Lines of a script or of source code, as a trace or a scheduler's report quotes them. */
const quotedCode = /^[ \t]{0,20}(?:#|\+{1,3} |(?:raise|echo|except|if|grep|print) )/;
/** A program's last word on its own error: an exception, or a line that starts by calling itself an error. */
const ownError =
  /^(?:\[\w{1,12}\]: ?|\d{1,6}: )?[ \t]{0,20}(?:(?:[a-z_]\w{0,40}\.){0,8}[A-Z]\w{0,60}(?:Error|Exception)(?::|$)|Exception: |Internal error \(bug\):|Exception in thread "|Error in .{1,200} :|Fortran runtime error|forrtl: severe|panic: |(?:Error|ERROR|FATAL|Fatal error): )/;
/** Errors that only pass on the failure of another process, or of an earlier step. */
const passedOn =
  /CalledProcessError|ChildFailedError|Process(?:Exited|Raised)Exception|SignalException|Dist(?:Backend|Network|Store)Error|NCCL|gloo|[Cc]onnection (?:closed|reset) by|Error in rule|WorkflowError|FailedJobsException|RuleException|non-zero exit|exit (?:code|status)|torch\.distributed/;

const killed = /\bKilled\b|exitcode ?: -9\b/;

function isDeath(line: string): boolean {
  return killed.test(line) || (ownError.test(line) && !/cuda|gpu/i.test(line));
}

/** The scheduler's programs have errors on files of their own, and the kernel words its other limits like a full disk. */
function isAboutJobsFile(line: string): boolean {
  if (line.includes('execve()')) return !line.includes('/slurm_script:');
  return (
    withoutSystemErrors(line) !== '' && !/^(?:squeue|sacct|sinfo|scontrol|q(?:sub|stat)|b(?:sub|jobs)): /.test(line)
  );
}

function sightingIn(line: string, at: number, isAtEnd: boolean): Sighting | undefined {
  // A tool may pass a program's error on in a line of its own log, under any label.
  const isWarning = warning.test(line) && !/[a-z]Error: |\bFATAL: /.test(line);
  for (const symptom of symptoms) {
    if (isWarning && !(symptom.inNcclWarning && line.includes('NCCL WARN'))) continue;
    if (symptom.onlyAtEnd && !isAtEnd) continue;
    for (const { match } of symptom.wordings) {
      const found = match.exec(line);
      if (!found) continue;
      if (fileSymptoms.includes(symptom) && !isAboutJobsFile(line)) return undefined;
      const quotation = brief(line.slice(line.length > 230 ? Math.max(0, found.index - 40) : 0), 230);
      return { symptom, words: { ...found.groups, line }, at, first: at, quotation };
    }
  }
  return undefined;
}

/** Any of the wordings. Most lines of a log show no symptom, and one search says so faster than a hundred. */
const anyWording = new RegExp(
  symptoms.flatMap(({ wordings }) => wordings.map(({ match }) => match.source.replace(/\(\?<\w+>/g, '(?:'))).join('|'),
  'i',
);

/** What a job's output shows. */
export interface Signs {
  /** The last sighting of each symptom, in the order of the log. */
  sightings: Sighting[];
  /** The last error of the program's own that is no known symptom. */
  lastError?: { at: number; quotation: string };
  /** The error with which the log ends, in a form too loose to weigh against a symptom. */
  lastWords?: LastWords;
  /** The number of the first line that tells of a process killed outright. */
  killedAt?: number;
  lineCount: number;
}

export function findSigns(output: string): Signs {
  const sightings = new Map<Symptom, Sighting>();
  let lastError: Signs['lastError'];
  let killedAt: number | undefined;
  const lines = output.split('\n');
  for (const [at, whole] of lines.entries()) {
    // Lmod folds its messages to a terminal's width, so their next lines belong to them.
    const message = whole.includes('Lmod has detected')
      ? lines
          .slice(at, at + 3)
          .map((part) => part.trim())
          .join(' ')
      : whole;
    const line = message.slice(-2000).trimEnd();
    if (quotedCode.test(line)) continue;
    if (killed.test(line)) killedAt ??= at;
    if (mayGoOn.test(line) && (at < lines.length - endLines || lines.slice(at).some(isDeath))) continue;
    const sighting = anyWording.test(line) ? sightingIn(line, at, at >= lines.length - endLines) : undefined;
    if (sighting) {
      // A later line of the same message, or another rank's copy, may lack the name or the figure.
      const { words: earlier = {}, first = at } = sightings.get(sighting.symptom) ?? {};
      const given = Object.entries(sighting.words).filter(([, word]) => word !== undefined);
      sightings.set(sighting.symptom, {
        ...sighting,
        first,
        words: { ...earlier, ...Object.fromEntries(given), line },
      });
    } else if (ownError.test(line) && !passedOn.test(line))
      lastError = { at, quotation: brief(withMessage(line, lines[at + 1]?.slice(0, 230)), 230) };
  }
  const wentOn = /Step created for (?:job|StepId)/.test(output);
  return {
    sightings: [...sightings.values()]
      .filter(({ symptom }) => !(wentOn && symptom.name === 'srun-waiting'))
      .sort((a, b) => a.at - b.at),
    lastError,
    lastWords: findLastWords(lines.filter((line) => !quotedCode.test(line) || /^#{1,9} .{0,40}\bERROR\b/.test(line))),
    killedAt,
    lineCount: lines.length,
  };
}

/**
 * The sightings that best explain a failure, the root first. A named fault outranks a bare crash, and that outranks its
 * aftermath, as do an error of the program's own and an earlier kill. A failed step of the set-up leads if something was then missing.
 */
export function explaining({ sightings, lastError, killedAt = Infinity }: Signs): Sighting[] {
  const last = (...roles: Role[]): Sighting | undefined =>
    sightings.findLast(({ symptom }) => roles.includes(symptom.role));
  const setup = sightings.find(({ symptom }) => symptom.role === 'setup');
  const fault = last('fault');
  if (fault) return setup ? [fault, setup] : [fault];
  const [crash, missing] = [last('crash'), last('missing')];
  const end = crash && (!missing || crash.at > missing.at) ? crash : missing;
  if (setup) return end && end === crash ? [end, setup] : [setup];
  if (end) return [end];
  if (lastError) return [];
  const earliest = (role: Role): Sighting[] =>
    sightings
      .filter(({ symptom, first }) => symptom.role === role && first <= killedAt)
      .sort((a, b) => a.first - b.first);
  // Of the ways to report a failure, one that says who failed is worth more than the launcher's word for it.
  const endings = earliest('ending');
  return [...earliest('aftermath'), ...endings.filter(({ symptom }) => symptom.cause !== 'unknown'), ...endings].slice(
    0,
    1,
  );
}

/** A job that printed this many lines after a message probably outlived it. A stack trace is seldom as long. */
export const outlivedAfterLines = 100;

/** The hint in a line that calls itself an error, for a log that shows nothing else. */
export function ownErrorClues({ lastError, lastWords }: Signs): Clue[] {
  const error = lastError ?? lastWords;
  const isOwnFault = lastError ? !blamesOutside.test(lastError.quotation) : lastWords?.isOwnFault;
  return error && isOwnFault
    ? [{ cause: 'application-error', strength: 'hint', text: `output: ${error.quotation}` }]
    : [];
}

/** The hint in the symptom that best explains a failure. */
export function symptomClues(signs: Signs): Clue[] {
  return explaining(signs)
    .slice(0, 1)
    .filter(({ symptom, at }) => symptom.cause !== 'unknown' && (signs.lastError?.at ?? 0) < at + outlivedAfterLines)
    .map(({ symptom, quotation }) => ({ cause: symptom.cause, strength: 'hint', text: `output: ${quotation}` }));
}
