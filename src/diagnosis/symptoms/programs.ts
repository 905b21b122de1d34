// Mistakes in how a program was called or in what it was given, and the failures that simulations have in common.
import { wordingsFrom as from } from '../../schedulers/wordings.js';
import { beforeProgram, code, recordCommand, typed } from '../advice/wording.js';
import { moreMemory } from '../advice/sizes.js';
import type { Symptom } from './symptom.js';

const java = 'recording: OpenJDK 17';
const python = 'recording: Python 3.11';
const matlab = 'recording: public logs of MATLAB';

export const programSymptoms: readonly Symptom[] = [
  {
    name: 'usage',
    cause: 'application-error',
    role: 'missing',
    onlyAtEnd: true,
    wordings: [
      ...from(
        python,
        /^ {0,8}(?<name>[\w.+-]{1,80})(?: [\w-]{1,40})?: error: (?:the following arguments are required|unrecognized arguments|argument \S{1,80}: )/,
      ),
      ...from(
        'source: glibc 2.36 getopt',
        /^(?!(?:s(?:run|batch|alloc|queue|acct)|[qb]sub|qstat):)(?<name>[\w.+-]{1,80}): (?:unrecognized option '|invalid option -- |option requires an argument)/,
      ),
    ],
    advice: ({ name = '', line }) => [
      `${name} did not accept its arguments: ${line.trim().slice(0, 200)}`,
      `Compare the command with ${code(`${typed(name)} --help`)} in the job, which may have another version than your login. A variable that is empty or unquoted there also drops or splits an argument.`,
    ],
  },
  {
    name: 'input-damaged',
    cause: 'application-error',
    role: 'ending',
    onlyAtEnd: true,
    wordings: [
      ...from('recording: GNU gzip and tar', /^gzip: .{1,300}: (?:unexpected end of file|not in gzip format)/),
      ...from('recording: GNU gzip and tar', /^tar: Unexpected EOF in archive/),
      ...from(python, /Compressed file ended before the end-of-stream marker|pickle data was truncated/),
    ],
    advice: () => [
      `An input is cut short, or is not in the format that its name says. Check it with ${code('file FILE')} and, if it is compressed, ${code('gzip -t FILE')}. Copy or make it again: the job or transfer that wrote it may have been killed, met a full disk, or not yet finished.`,
    ],
  },
  {
    name: 'recursion',
    cause: 'application-error',
    role: 'fault',
    wordings: [
      ...from(python, /^RecursionError: maximum recursion depth exceeded/),
      ...from(matlab, /The likely cause is an infinite recursion/),
    ],
    advice: () => [
      `The program's calls nested too deeply, and more memory for the job will not help. Look in the trace for the function that repeats: it calls itself without end, or hides a library's function of the same name.`,
    ],
  },
  {
    name: 'java-start',
    cause: 'memory',
    role: 'fault',
    wordings: from(
      java,
      /Could not reserve enough space for (?:\d{1,12}KB )?object heap|Could not allocate (?:metaspace|compressed class space): /,
    ),
    advice: (_, facts) => [
      `Java could not reserve its memory, so the program never ran. It needs address space for all of ${code('-Xmx')} and about 2G more, and without that option it sizes its heap by the whole node. Set ${code('-Xmx')} that far below what ${code('ulimit -v')} shows in the job.`,
      `If the heap must be that large, and the limit grows with the request: ${moreMemory(facts).join(' ')}`,
    ],
  },
  {
    name: 'java-class',
    cause: 'application-error',
    role: 'missing',
    wordings: from(
      java,
      /Error: (?:Unable to access jarfile|Could not find or load main class) (?<name>[^\s`]{1,300})/,
    ),
    advice: ({ name }) => [
      `Java did not find ${name}. Give the full path after ${code('-jar')} or ${code('-cp')}, and check that any variable in it is set in the job, as by loading the program's module.`,
    ],
  },
  {
    name: 'matlab-name',
    cause: 'application-error',
    role: 'missing',
    wordings: from(matlab, /(?:Unrecognized|Undefined) function (?:or variable )?'(?<name>[\w.]{1,80})'/),
    advice: ({ name }) => [
      `MATLAB knows no ${name}. If it is a function or a script, add its directory with ${code('addpath')} in the job, and give ${code('-batch')} its name without ".m". If it is a variable, it was not set: a job has nothing of your session's workspace.`,
    ],
  },
  {
    name: 'matlab-array',
    cause: 'memory',
    role: 'fault',
    wordings: from(matlab, /Requested \S{1,80} \((?<size>[\d.]{1,12}GB)\) array exceeds maximum array size/),
    advice: ({ size }) => [
      `MATLAB refused one array of ${size}, which is more than the memory that it sees. If that size is a surprise, look for a row combined with a column. Otherwise use a sparse array, work in pieces, or ask for a node with well over that much.`,
    ],
  },
  {
    name: 'gaussian-write',
    cause: 'unknown',
    role: 'crash',
    wordings: from('recording: public logs of Gaussian', /^ {0,8}Erroneous write\b/),
    advice: (_, facts) => [
      `Gaussian could not write a file, most often because its scratch directory is full. ${code('df -h "$GAUSS_SCRDIR"')} in a job shows that: set GAUSS_SCRDIR to one with more room ${beforeProgram(facts)}.`,
    ],
  },
  {
    name: 'unstable-simulation',
    cause: 'application-error',
    role: 'fault',
    wordings: [
      ...from('recording: public logs of LAMMPS', /\bERROR: Lost atoms|Out of range atoms - cannot compute/),
      ...from("source: GROMACS's constraint solver", /Too many LINCS warnings/),
    ],
    advice: () => [
      `The simulation became unstable, so more memory or time will not help. Look at the energy and temperature of its last steps. Check the starting structure for overlapping atoms and minimise it, or use a shorter time step.`,
    ],
  },
  {
    name: 'cromwell-no-status',
    cause: 'unknown',
    role: 'ending',
    wordings: from(
      "recording: public reports of Cromwell's shared-file-system backend",
      /exited with return code (?:79|-1) which has not been declared/,
    ),
    advice: (_, facts) => [
      `That code is most likely Cromwell's own, for a task that left none: it never started, was killed, or ended unseen. Read ${code('stderr')} and ${code('stderr.submit')} in the call's execution directory, and look for a kill for memory or time with ${recordCommand(facts)}.`,
    ],
  },
];
