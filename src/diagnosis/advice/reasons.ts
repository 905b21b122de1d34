// Advice on the scheduler's own reasons: why it refused a job, holds it, or ended it for a limit other than the usual two.
import type { Facts } from '../facts.js';
import { type Reason, refusalReasons } from './refusals.js';
import { requestReasons } from './refused-requests.js';
import { code, idOf } from './wording.js';

/** The words for letting a held job go on. A campaign has taken its own out of the queue, and sends it anew. */
function release(facts: Facts, command: string): string {
  return facts.inCampaign ? 'run the job again' : `release the job with ${code(`${command} ${idOf(facts)}`)}`;
}

/** The first that matches counts. */
export const reasons: readonly Reason[] = [
  ...refusalReasons,
  ...requestReasons,
  {
    causes: ['unschedulable'],
    origin: 'recording: Son of Grid Engine 8.1.9, error states',
    match: /error reason|\bEh?R?qw\b|failed 2[678]\b/,
    advice: (facts) =>
      `Grid Engine could not set the job up, most often because its directory, its log's directory or its shell is missing on the node. ${facts.inCampaign ? 'The evidence' : code(`qstat -j ${idOf(facts)} | grep error`)} names it. Mend that, and ${release(facts, 'qmod -cj')}.`,
  },
  {
    causes: ['application-error'],
    origin: 'source: htcondor 25.13 src/condor_shadow.V6.1/baseshadow.cpp',
    match: /Transfer output files failure|STARTER at \S{1,80} failed to send file|\(code 12\b/,
    advice: () =>
      `A file in ${code('transfer_output_files')} was not there when the job ended. Most often the program failed before it wrote it, so read its stderr first. Otherwise mend the name, which is relative to the job's scratch directory, or create the directory that it is sent to.`,
  },
  {
    causes: ['unschedulable'],
    origin: 'source: htcondor 25.13 src/condor_shadow.V6.1/baseshadow.cpp',
    match: /Transfer input files failure|SHADOW at \S{1,80} failed to send file|\(code 13\b/,
    advice: (facts) =>
      `An input could not be read on the submit host. Put the file there and ${release(facts, 'condor_release')}, or mend its path in ${code('transfer_input_files')} and submit again.`,
  },
  {
    causes: ['application-error'],
    origin: 'recording: htcondor 25.14, a bad interpreter',
    match: /Failed to execute '/,
    advice: () =>
      `The node could not start the executable. ${code('head -1 SCRIPT | cat -A')} must show a ${code('#!')} line with an interpreter that the node has and no ^M at its end. Check too that the file is transferred or on a shared file system, and may be executed.`,
  },
  {
    causes: ['unschedulable'],
    origin: 'recording: htcondor 25.14, holds 7 and 14',
    match: /as standard (?:output|error|input)|initial working directory|initialize user log/,
    advice: (facts) =>
      `A directory for the job or its logs is missing or cannot be written. Create the one that the message names, and ${release(facts, 'condor_release')}.`,
  },
  {
    causes: ['unschedulable'],
    origin: 'recording: htcondor 25.14, never-matches',
    match: /no machine matches/,
    advice: (facts) =>
      `No machine meets its requirements. Loosen the clause that none meets${facts.inCampaign ? '' : `; ${code(`condor_q -better-analyze ${idOf(facts)}`)} counts the machines for each`}.`,
  },
  {
    causes: ['disk-quota'],
    origin: 'source: htcondor 25.13 src/condor_starter.V6.1/starter.cpp',
    match: /request_?disk|allocated disk|disk usage/i,
    advice: () =>
      `It wrote more to the node's scratch directory than it asked for, so freeing your own files will not help. Double ${code('request_disk')}, which must cover the inputs, the outputs and all temporary files.`,
  },
  {
    causes: ['walltime'],
    origin: 'recording: OpenPBS 23.06 and Son of Grid Engine 8.1.9, limits on CPU time',
    match: /\bp?cput (?:job total )?\d|TERM_CPULIMIT|CPU ?time limit|\b[hs]_cpu"|exceeded resource cput/i,
    advice: () =>
      `It reached a limit on CPU time, which adds up over its cores, so more walltime alone will not help. Raise that limit (${code('cput')}, ${code('h_cpu')} or ${code('bsub -c')}); ${code('ulimit -t')} shows one that the shell sets, as login nodes do.`,
  },
  {
    causes: ['node-failure'],
    origin: 'source: slurm 26.05 src/slurmctld/job_mgr.c',
    match: /requeued[ _]held/,
    advice: (facts) =>
      `Slurm could not launch it on a node, and holds it. You can ${release(facts, 'scontrol release')}. If the reason speaks of your environment, look for a slow or failing login script; if it recurs, tell the site.`,
  },
  {
    causes: ['node-failure'],
    origin: 'recording: OpenPBS 23.06, a held job',
    match: /too many failed attempts to run/,
    advice: (facts) =>
      `PBS failed to start it many times, and holds it. That is a node's fault, or the nodes cannot reach your home directory or account. Give the site the output of ${code(`qstat -f ${idOf(facts)}`)}; only it can lift this hold.`,
  },
  {
    causes: ['unschedulable'],
    origin: 'recording: public output of HTCondor',
    match: /evaluated to UNDEFINED/,
    advice: (facts) =>
      `It is held because one of its policy expressions uses an attribute that it does not have yet, such as MemoryUsage. Guard that attribute, as in ${code('MemoryUsage =!= undefined && ...')}, and submit it again${facts.inCampaign ? '' : `; ${code(`condor_q -long ${idOf(facts)}`)} shows which it has`}.`,
  },
  {
    causes: ['unknown'],
    origin: 'recording: slurm 22.05, stdout-dir-missing',
    match: /with 0:53/,
    advice: () =>
      `Slurm could not start the script, most often because it could not create the log. Check that the directory of ${code('--output')} and ${code('--error')} exists on the nodes, may be written, and is not over its quota.`,
  },
  {
    causes: ['node-failure'],
    origin: 'source: htcondor 25.13 src/condor_utils/file_transfer.cpp',
    match: /STARTER at .{0,40}failed to write to file/,
    advice: (facts) =>
      `The node could not store the job's inputs, as when its scratch disk is full. Check that ${code('request_disk')} covers them, and ${release(facts, 'condor_release')}.`,
  },
  {
    causes: ['disk-quota'],
    origin: 'recording: public output of PBS with a jobfs resource',
    match: /\bjobfs\b/,
    advice: () =>
      `It filled its share of the node's own disk, so freeing your files will not help. Double ${code('-l jobfs')}, which is divided among the job's nodes, or have it write its temporary files to scratch.`,
  },
];
