// What a pasted submit error most likely means. Sites' filters use their own English, so much of this is guesswork.
import { causeOfSiteFault } from '../../diagnose/site-faults.js';
import { classifyRefusal, firstAndLast, linesOf, type Refusal, refusalKinds, refusalLine } from '../refusals.js';

const funds = String.raw`(?:balance|funds|credits?|allocation|SUs|service units|billing units|budget|(?:core|cpu|gpu|node|compute)[ -]?(?:hours|minutes|time))\b`;

/** Further wordings for each kind of refusal that a campaign knows. */
const guesses: Record<(typeof refusalKinds)[number]['name'], RegExp[]> = {
  mayHaveBeenAccepted: [/delayed socket error|is shutting down/i],
  diskFull: [
    /Disc quota exceeded/i,
    /\b(?:over|exceed(?:ed|s|ing)) (?:\S+ ){0,3}(?:disk|storage|inode|file(?: ?system)?|\/?home|\/?scratch) (?:\w+ )?quota/i,
    /\b(?:disk|storage|inode|file ?system|directory|home|scratch)\b.{0,40}(?:over quota|quota (?:\w+ ){0,2}exceeded)/i,
  ],
  allocationSpent: [
    new RegExp(
      String.raw`(?:insufficient|(?:not|n't) (?:have )?(?:an? )?(?:enough|sufficient(?:ly)?)|negative|(?:used up|exhausted|overdrawn)|no (?:more|remaining)) (?:(?!in )\w+ ){0,2}${funds}`,
      'i',
    ),
    new RegExp(String.raw`(?:exceeds? (?:\S+ ){0,3}(?:available|remaining) (?:\w+ ){0,2}|out of )${funds}`, 'i'),
    new RegExp(
      String.raw`(?<!job )\b${funds}:? (?!failure)(?:\S+ ){0,4}(?:exhausted|overdrawn|overspent|depleted|used up|expired|negative|insufficient)`,
      'i',
    ),
    /\bbalance\b.{0,60}(?:too low|not (?:enough|sufficient))|exceeds? (?:\S+ ){0,3}(?:balance|budget)/i,
    /\bcost\b.{0,80}\byour balance is\b/i,
  ],
  tooManyJobs: [
    /too many (?:\w+ ){0,2}jobs|job queue is full/i,
    /(?:reached|exceed\w{0,100}) (?:\w+ ){0,3}(?:number of|limit of \d+) (?:\w+ ){0,2}jobs/i,
  ],
  refusedForNow: [
    /Unable to resolve|submissions? (?:\w+ ){0,2}(?:disabled|suspended|paused)/i,
    /(?:due to|down for|under|undergoing) (?:\w+ )?maintenance|(?:try again|retry) (?:later|in a)|temporarily (?:unavailable|disabled)/i,
    /not (?:available|usable) now|currently (?:un|not )available/i,
  ],
  refusedForGood: [
    /configuration is not available|can ?not be satisfied|requested than permitted/i,
    /not in this partition|more ports than|exceeds (?:the )?max/i,
    /\bInvalid (?!user id|group id)|(?:specification|request) (?:is )?(?:invalid|required|needs)|is invalid|Duplicate generic/i,
    /ambiguous option|option .{0,300} doesn't allow|mutually exclusive|script .{0,300}NULL char|too long/i,
    /unsupported by|not supported|not permitted to use|Access denied/i,
    /(?:must|need to|did not|please) (?:specify|request|provide|submit to)|not (?:been )?(?:specified|provided|allowed)/i,
    /is (?:now )?required|may not submit|does not match any supported policy/i,
  ],
};

const kindsWithGuesses = refusalKinds.map(({ name, meaning, wordings }) => ({
  meaning,
  wordings: [...wordings, ...guesses[name].map((match) => ({ match }))],
}));

/** A refusal as a library or a workflow tool passes it on, or one of Slurm's own without the prefix of its line. */
const quotedLine =
  /slurm_submit_batch_job|Slurm (?:temporarily unable to accept job|job queue full)|\b(?:srun|salloc): (?:unrecognized option|invalid option)|Job violates accounting\/QOS|Invalid account or account\/partition|Requested (?:node configuration is not|time limit is invalid)|Invalid (?:partition name|qos|generic resource \(gres\)) specifi/i;
/** A failed line of the checklist that some sites print. The explanation is in the lines below it. */
const failedCheck = /^--> .*\.\.\. ?FAILED/;
const explanationLines = 8;
/** srun's refusal of a step. It has the words of a refused submission, but its job is already running. */
const refusedStep = /Unable to create (?:job )?step/;

/** Faults of the installation, which no change to the request would mend. */
const brokenSite =
  /plugin|\.conf\b|spank|\.lua:\d|dlopen|internal error|Incompatible versions|Invalid (?:user|group) id|getcwd|slurm_\w{1,100}: /i;
/** Slurm's own last line for anything that a site's filter turns down. */
const unspecified = /(?:submission failed|allocate resources|_job(?: error \S+)?): Unspecified error/i;
const aboutRequest =
  /\b(?:your?|please|violates|rejected|denied|policy|request(?:s|ed|ing)?|must|only|account|project|partition|queue|qos|g(?:pus?|res)|cores?|cpus?|(?:wall|run)?time)\b|\s--[a-z]|cli_filter|FAILED$/i;

/**
 * The likeliest meaning of a pasted refusal. A campaign gives up only on refusals known to be permanent, but a person
 * is better served by hearing that a policy or a site's filter probably objects to the request.
 */
export function readPastedRefusal(text: string): Refusal | undefined {
  const lines = linesOf(text);
  const signs = [refusalLine, quotedLine, failedCheck];
  const [first, last] = firstAndLast(lines, (line) => signs.some((sign) => sign.test(line)) && !refusedStep.test(line));
  if (first < 0) return undefined;
  const isClient = (line: string): boolean => /^(?:sbatch|srun|salloc): (?:error|lua)/.test(line);
  const start = lines.slice(0, first).findLastIndex((line) => !isClient(line)) + 1;
  const said = lines.slice(start, last + 1 + (failedCheck.test(lines[last] ?? '') ? explanationLines : 0));
  const refusal = classifyRefusal(said, kindsWithGuesses);
  if (refusal.cause !== 'unknown' && refusal.cause !== 'submit-rejected') return refusal;
  const fault = causeOfSiteFault(said.join('\n'));
  if (fault) return { ...refusal, cause: fault };
  if (refusal.cause === 'submit-rejected') return refusal;
  // Any words beside "Unspecified error" are the objection of a site's filter.
  const words = said.filter((line) => !unspecified.test(line)).map((line) => line.replace(/^.*?\bs\w+: error:/, ''));
  const filtered = words.length < said.length && words.some((line) => /\w/.test(line));
  const objects = filtered || words.some((line) => aboutRequest.test(line));
  const broken = said.some((line) => brokenSite.test(line) && !/cli_filter plugin terminated|violates/.test(line));
  return objects && !broken ? { ...refusal, cause: 'submit-rejected' } : refusal;
}
