// Programs' own ways of saying that they failed, for a log that ends in one and shows no known symptom.
import { brief } from '../../model/clues.js';
import { withoutSystemErrors } from '../../policy/application-messages.js';
import { wordingsFrom as from } from '../../schedulers/wordings.js';

/** Forms that a program prints only as it stops. A backtrace or a footer may follow. */
const fatalForms = [
  ...from('recording: public logs of Fortran programs', /\bERROR STOP\b|^ {0,8}STOP [1-9]\d{0,2}$|\bENDRUN\b/),
  ...from('recording: public logs of FMS and WRF', /\bFATAL (?:from PE|CALLED FROM FILE)/),
  ...from("recording: public logs of GEOS-Chem's MAPL", /\bFAIL at line=\d/),
  ...from('recording: public logs of CP2K', /\[ABORT\]|\bCPASSERT failed/),
  ...from('recording: public logs of Gaussian', /\bError termination (?:via|request processed by)/),
  ...from('recording: public logs of MATLAB', /^\{?\W{0,2}Error using \S|\b[Ee]rror in function \S{1,80} at line \d/),
  ...from('recording: public logs of GATK', /\bA USER ERROR has occurred/),
  ...from('recording: public logs of Open MPI', /function was called (?:before MPI_INIT|after MPI_FINALIZE)/),
  ...from('recording: public logs of MPICH', /\bAssertion failed in file /),
  ...from('recording: public logs of TensorFlow and XLA', /\.cc?:\d{1,6}\] Check failed: /),
  ...from('source: glibc 2.36 assert', /\bAssertion [`'].{0,300}' failed/),
  ...from('recording: Perl 5.36', /^Died at \S{1,300} line \d/),
  ...from('recording: public logs of scientific programs', /\bFATAL (?:IO )?ERROR\b|^ {0,8}Fatal [Ee]rror(?::|!|$)/),
];

/** A logger's label, behind a time, a rank or a program's name. A program may go on after such a line. */
const errorLabel =
  /(?<![\w./=-])(?:ERROR|FATAL|CRITICAL)(?:[:\]]| {1,4}(?:[-:~|]|in |on proc ))|^ {0,8}Error in routine |^\[E::\w{1,60}\]|\] (?:Error|Fatal): |^[\w.+-]{1,60}: (?:[Ee]rror|[Ff]atal): /;

/** How many lines with words may follow each kind. After more, the program probably went on. */
const [linesAfterFatal, linesAfterLabel] = [30, 3];

/** Words with which a program may be passing on a limit, a kill or an outage, none of which is its own fault. */
export const blamesOutside =
  /kill|signal|terminat|time|memory|cancel|preempt|evict|node|host|connect|network|lost|quota|space|limit|exceed|submi|queue|schedul|slurm|server|\bjobs?\b/i;
/** Further such words. A logger's line needs more caution than an exception, which at least ended the program. */
const mayBlameOutside =
  /\b(?:OOM|SIG[A-Z]{3,4}|RAM|I\/O|137|143|PMIX?|UCX|ORTE|OFI|NCCL)\b|alloc|interrupt|socket|reachable|refused|unavailable|disk|writ(?:e|ing)|device|resource|heartbeat|shut ?down|\s-(?:9|15)\b/i;
/** A report that another process failed, which reads the same if that process was killed. */
const aboutAnother =
  /\b(?:cmd|command|task|process|step|rule|stage|worker|pipeline|workflow)s?\b.{0,200}\b(?:fail|error|abort|died|exit)|failed to (?:execute|run)|error (?:executing|running)|\bfailed\W{0,3}$|\b(?:check|see)\b.{0,60}\blogs?\b|exit.?(?:code|status)/i;
const ofScheduler =
  /^(?:s(?:run|batch|alloc|queue|acct|info|control|cancel)|q(?:sub|stat|acct|del)|b(?:sub|jobs)|mpi(?:run|exec)): /;
const wentOn =
  /\b(?:success(?:ful(?:ly)?)?|finished|completed|retrying|continuing|ignor(?:ed|ing) (?:it|this)|skipping)\b/i;

export interface LastWords {
  quotation: string;
  /** Nothing in them points to a limit, an outage or another process. */
  isOwnFault: boolean;
}

/** A line of error, with the next if it only introduces the message, as those of R, MATLAB and GROMACS do. */
export function withMessage(line: string, next = ''): string {
  const introduces = /:$|\[ABORT\]|^\W{0,3}Error using |\bat line \d{1,7}$/.test(line.trimEnd());
  return introduces ? `${line.trim()} ${next.trim()}`.trim() : line;
}

function fatalFormIn(line: string): RegExp | undefined {
  return fatalForms.find(({ match }) => match.test(line))?.match;
}

/** The error with which a log ends, if it ends with one. */
export function findLastWords(lines: readonly string[]): LastWords | undefined {
  const end = lines
    .filter((line) => /[A-Za-z]{2}/.test(line))
    .slice(-linesAfterFatal - 1)
    .map((line) => line.slice(0, 1000).trimEnd());
  const errors = end.flatMap((line, at) => {
    const fatal = fatalFormIn(line);
    const isError = (fatal ?? errorLabel.test(line)) && !ofScheduler.test(line) && withoutSystemErrors(line) !== '';
    return isError ? [{ at, fatal, message: withMessage(line, end[at + 1]) }] : [];
  });
  const [first, last] = [errors.find(({ fatal }) => fatal) ?? errors[0], errors.at(-1)];
  if (!first || !last) return undefined;
  if (!first.fatal && end.length - 1 - last.at > linesAfterLabel) return undefined;
  if (end.slice(last.at).some((line) => wentOn.test(line))) return undefined;
  // The form's own words and the names of files are no sign of a limit.
  const said = errors.map(({ fatal, message }) =>
    (fatal ? message.replace(fatal, '') : message).replace(/\/[\w.+-]{2,200}/g, ''),
  );
  const isOwnFault = !said.some(
    (words) => blamesOutside.test(words) || mayBlameOutside.test(words) || (!first.fatal && aboutAnother.test(words)),
  );
  return { quotation: brief(first.message, 230), isOwnFault };
}
