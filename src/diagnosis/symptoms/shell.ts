// Mistakes in a job's script, as the shell and the launchers report them.
import { wordingsFrom as from } from '../../schedulers/wordings.js';
import type { Facts } from '../facts.js';
import { beforeProgram, code, typed } from '../advice/wording.js';
import type { Symptom } from './symptom.js';

const bash = 'recording: Bash 5.2';
const dash = 'recording: dash 0.5';
const slurmTask = 'source: slurm 25.05 src/slurmd/slurmstepd/task.c';

/** A scheduler's copy of the job script, which is gone once the job has ended. */
const spooled = /\/(?:mom_priv|job_scripts|\.lsbatch)\/|\/slurm_script$/;

/** The advice for a program that the shell could not find. Without a name, only exit status 127 shows it. */
export function commandNotFound(name: string | undefined, facts: Facts): string[] {
  if (name && /^(?:bash|sh|ls|cat|mkdir|srun)$/.test(name))
    return [
      `The job found no ${code(name)}, so its PATH is wrong or it is inside a container that lacks it. Print ${code('echo "$PATH"')} in the job. Look for a line that sets PATH without keeping its old value, or for an ${code('--export')} without ALL.`,
    ];
  return [
    `${name ? `The job found no program ${code(name)}` : 'A program or one of its libraries was not found; stderr names it'}. Mend the name if it is misspelt. Otherwise load its module or activate its environment ${beforeProgram(facts)}, or give its path${name ? ` (${code(typed(`./${name}`))} if it is in the job's directory)` : ''}.`,
  ];
}

export const shellSymptoms: readonly Symptom[] = [
  {
    name: 'dos-line-ends',
    cause: 'application-error',
    role: 'setup',
    // A carriage return that the shell echoes as it is has become a line break by now, and the rest starts a line.
    wordings: from(
      bash,
      /\\r['’]?: (?:command not found|No such file|bad interpreter)|\^M['’]?: (?:bad interpreter|command not found|No such file)/,
      /unexpected token `\$'.{0,20}\\r''|^: (?:invalid option(?: name)?|command not found|bad interpreter.{0,40})$/,
    ),
    advice: () => [
      `A script has DOS line ends, so the shell takes a carriage return for part of each line. Convert it with ${code(String.raw`sed -i 's/\r$//' SCRIPT`)}, and have your editor save it with LF.`,
    ],
  },
  {
    name: 'interpreter',
    cause: 'application-error',
    role: 'missing',
    wordings: [
      ...from(
        bash,
        /(?<![^\s:])(?<path>[^\s:`]{1,200}): (?:cannot execute: required file not found|\S{1,200}: bad interpreter)/,
      ),
      ...from(slurmTask, /execve\(\): bad interpreter/),
    ],
    advice: ({ path }) => [
      `The interpreter on the script's first line is not on the node, or that line has a DOS line end. ${code(`head -1 ${path && !spooled.test(path) ? typed(path) : 'SCRIPT'} | cat -A`)} shows it: if it ends in ^M, convert the file with ${code(String.raw`sed -i 's/\r$//'`)}; otherwise mend the path.`,
    ],
  },
  {
    name: 'wrong-shell',
    cause: 'application-error',
    role: 'setup',
    wordings: from(
      dash,
      /: \d{1,6}: (?:\S{1,200}: )?(?:(?:source|\[\[): not found|Bad substitution|Syntax error: "\(" unexpected|set: Illegal option -o pipefail)/,
    ),
    advice: (_, { scheduler }) => [
      `The script uses Bash's syntax and was run by plain sh. Begin it with ${code('#!/bin/bash')}, and do not start it with ${code('sh')}.`,
      scheduler === 'gridengine' && `Grid Engine may ignore that line, so add ${code('#$ -S /bin/bash')}.`,
    ],
  },
  {
    name: 'command-not-found',
    cause: 'application-error',
    role: 'missing',
    wordings: [
      ...from(
        bash,
        /(?:^|: )(?<name>[^\s:`]{1,100}): [Cc]ommand not found\.?$/,
        /\benv: ['‘]?(?<name>[\w.+-]{1,100})['’]?: No such file/,
      ),
      ...from(dash, /(?:: \d{1,6}|\bexec): (?<name>[^\s:`/]{1,100}): not found$/),
      ...from(slurmTask, /execve\(\): (?<name>[^\s:`/]{1,100}): No such file/),
      ...from(
        'source: MPICH src/pm/hydra/lib/utils/launch.c',
        /execvp error on file (?<name>[^\s`/]{1,100}) \(No such/,
      ),
      ...from(
        'source: PRRTE help-prun.txt',
        /unable to launch the specified application as it could not (?:find|access)/,
      ),
      ...from('recording: public logs of Apptainer', /"(?<name>[^\s"`]{1,100})": executable file not found in \$PATH/),
    ],
    advice: ({ name, line }, facts) =>
      line.includes('executable file not found')
        ? [
            `The container has no program ${code(name ?? '')} on its path. Mend the name, give its full path in the image, or use an image that has it.`,
          ]
        : commandNotFound(name, facts),
  },
  {
    name: 'wrong-format',
    cause: 'application-error',
    role: 'fault',
    wordings: from('source: glibc 2.36 strerror', /[Ee]xec format error|cannot execute binary file/),
    advice: () => [
      `The file is not a program that this node can run. Compare ${code('file PROGRAM')} with ${code('uname -m')} in a job, and use a build for that machine. A script needs a first line such as ${code('#!/bin/bash')}, and a compiled program must not be started through ${code('bash')}.`,
    ],
  },
  {
    name: 'unset-variable',
    cause: 'application-error',
    role: 'fault',
    wordings: from(bash, /: (?<name>\w{1,80}): unbound variable$/),
    advice: ({ name }) => [
      `The variable ${name} is not set, and the script runs under ${code('set -u')}. Mend its name or set it. If the line is in a script of conda's or of a module's, put ${code('set +u')} before you activate or load that.`,
    ],
  },
  {
    name: 'shell-syntax',
    cause: 'application-error',
    role: 'fault',
    wordings: from(
      bash,
      /^\S{1,300}(?: -c:| eval:)? line (?<number>\d{1,6}): (?:syntax error|unexpected EOF while looking)/,
    ),
    advice: ({ number }) => [
      `The shell could not parse ${number === '0' ? 'a command' : `the script, at or before line ${number}`}: look for an unclosed quote, bracket, ${code('if')} or loop. ${code('bash -n SCRIPT')} checks it without running it.`,
    ],
  },
  {
    name: 'too-many-arguments',
    cause: 'application-error',
    role: 'fault',
    wordings: from('source: glibc 2.36 strerror', /Argument list too long/),
    advice: () => [
      `A command line was too long, most often from a ${code('*')} that matches very many files. Pass the names in a file, or through ${code('find DIRECTORY -print0 | xargs -0 COMMAND')}.`,
    ],
  },
];
