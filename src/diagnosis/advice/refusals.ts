// Advice on why a scheduler refused a request, or will never start it.
import type { Cause } from '../../model/causes.js';
import type { Origin } from '../../model/clues.js';
import type { Facts } from '../facts.js';
import { code } from './wording.js';

/** One kind of reason. It only words the advice for a cause that has been named already. */
export interface Reason {
  causes: readonly Cause[];
  origin: Origin;
  /** Tried on the verdict's evidence. */
  match: RegExp;
  advice: (facts: Facts) => string;
}

const refused: readonly Cause[] = ['submit-rejected', 'unschedulable'];
const slurmErrors = 'source: slurm 25.05 src/common/slurm_errno.c';
const slurmReasons = 'source: slurm 24.11 src/common/job_state_reason.c';
const myAccounts = code('sacctmgr show assoc user="$USER" format=account,partition,qos%40,maxwall,maxsubmit');

const queueLimits: Partial<Record<string, string>> = {
  slurm: 'sinfo -o "%P %l %c %m %G %f"',
  pbs: 'qstat -Qf',
  torque: 'qstat -Qf',
  gridengine: 'qconf -sq QUEUE',
  lsf: 'bqueues -l',
  htcondor: 'condor_status -compact',
};

/** A sentence with the command that shows what the queues offer. */
export function seeQueues({ scheduler = '' }: Facts): string {
  const command = queueLimits[scheduler];
  return command ? `${code(command)} shows what the queues offer.` : `The site's documentation has its queues' limits.`;
}

export const refusalReasons: readonly Reason[] = [
  {
    causes: ['submit-rejected'],
    origin: 'source: slurm 26.05 src/sbatch/sbatch.c',
    match: /DOS line breaks|DOS\/Windows text format/,
    advice: () =>
      `The script has DOS line ends. Convert it with ${code(String.raw`sed -i 's/\r$//' SCRIPT`)}, and submit it again.`,
  },
  {
    causes: ['submit-rejected'],
    origin: 'source: slurm 26.05 src/sbatch/sbatch.c',
    match: /does not look like a batch script/,
    advice: () =>
      `The script's very first line must be ${code('#!/bin/bash')}, with nothing before it. To run one command, use ${code("sbatch --wrap 'COMMAND'")}.`,
  },
  {
    causes: ['submit-rejected'],
    origin: 'recording: Bash 5.2',
    match: /(?:sbatch|[qb]sub|condor_submit): (?:[Cc]ommand )?not found|No such file or directory: '(?:sbatch|[qb]sub)/,
    advice: () =>
      `The scheduler's commands are not on the path here. Submit from a login node, outside any container, or load the scheduler's module.`,
  },
  {
    causes: ['submit-rejected'],
    origin: 'source: slurm 25.05 src/common/slurm_opt.c',
    match: /mutually exclusive/,
    advice: () =>
      `Keep only one of the options that the message names. If you gave only one, the other comes from the environment: ${code("env | grep -E '^(SBATCH|SLURM)_'")} shows it.`,
  },
  {
    causes: refused,
    origin: slurmErrors,
    match: /Invalid account|InvalidAccount|AccountNotAllowed|Invalid qos|InvalidQOS|QOSNotAllowed/i,
    advice: () =>
      `You may not use that account, QOS or partition, or not together. ${myAccounts} lists yours: name one of them. If it lists none, the site must add you.`,
  },
  {
    causes: refused,
    origin: slurmErrors,
    match: /invalid partition|No partition specified|[Uu]nknown queue|No such queue|nonexistent queue/i,
    advice: (facts) =>
      `The request names no queue that exists here. Name one that does, or none for the default. ${seeQueues(facts)}`,
  },
  {
    causes: refused,
    origin: slurmReasons,
    match: /(?:QOS|Assoc)MaxWall/,
    advice: () =>
      `It asks for more time than its QOS or account allows. ${code('sacctmgr show qos format=name,maxwall')} and ${myAccounts} show the limits: ask for no more, or use a QOS for long jobs.`,
  },
  {
    causes: refused,
    origin: slurmErrors,
    match:
      /PartitionTimeLimit|time limit is invalid|max walltime requirement|RUNLIMIT: Cannot exceed|(?:time ?limit|wall ?time) exceeds/,
    advice: (facts) =>
      `It asks for more time than the queue allows, or for none where that is required. Ask for no more than the limit, or use a longer queue. ${seeQueues(facts)}`,
  },
  {
    causes: refused,
    origin: slurmReasons,
    match: /QOSMin/,
    advice: () =>
      `It asks for less than its QOS requires, as with no GPU in a partition for GPUs. ${code('sacctmgr show qos format=name,mintres%40')} shows the minimum: ask for that, or use another partition.`,
  },
  {
    causes: [...refused, 'submit-transient'],
    origin: slurmReasons,
    match: /MaxSubmit/,
    advice: () =>
      `It would pass the limit on your jobs in the queue, where each task of an array counts. Wait for some to end, or submit fewer at once. If you have none queued, the limit is 0 for this account: ${myAccounts} shows the others.`,
  },
  {
    causes: refused,
    origin: slurmReasons,
    match: /(?:QOS|Assoc)Max|violates accounting\/QOS policy/,
    advice: () =>
      `It passes a limit of its QOS or account on size, time or number of jobs. ${code('sacctmgr show qos format=name,maxwall,maxtres%30,maxtrespu%30,maxsubmitpu')} and ${myAccounts} show them: ask for less, or use another.`,
  },
  {
    causes: refused,
    origin: slurmErrors,
    match: /Invalid generic resource|Invalid (?:feature|Trackable RESource)|Invalid GRES/i,
    advice: () =>
      `It names a GPU type, resource or feature that this cluster does not have. ${code('sinfo -o "%P %G %f"')} lists the names: use one exactly as it is spelt there.`,
  },
  {
    causes: refused,
    origin: slurmErrors,
    match: /Memory specification can ?not be satisfied|MaxMemPerLimit|max mem requirement|MEMLIMIT: Cannot exceed/,
    advice: (facts) =>
      `It asks for more memory than that queue allows or its nodes can give, which is a little less than they have. Ask for less, or use a queue with larger nodes. ${seeQueues(facts)}`,
  },
  {
    causes: refused,
    origin: slurmErrors,
    match:
      /node configuration is not available|More processors requested|Node count specification invalid|BadConstraints|PartitionNodeLimit|PartitionConfig|CPU count/,
    advice: (facts) =>
      `No node of that partition has all that it asks for at once: CPUs, memory, GPUs and features. Lower the one that is too large, or name another partition. ${seeQueues(facts)}`,
  },
  {
    causes: refused,
    origin: slurmErrors,
    match: /Invalid job array specification/,
    advice: () =>
      `The array's range is malformed, or its highest index is not below the limit that ${code('scontrol show config | grep MaxArraySize')} shows. Use lower indices, and add an offset in the script.`,
  },
  {
    causes: refused,
    origin: slurmReasons,
    match: /DependencyNeverSatisfied|Job dependency problem|its dependency/,
    advice: () =>
      `It depends on a job that failed, or that the scheduler no longer knows. Diagnose that job, run it again, and submit this one anew with the new id. Cancel this one if it is still queued.`,
  },
  {
    causes: ['submit-rejected'],
    origin: "recording: public output of LSF's bsub",
    match: /RESRSV_LIMIT/,
    advice: () =>
      `Its ${code('rusage')} is above or below the range that this queue allows. ${code('bqueues -l QUEUE')} shows the range as RESRSV_LIMIT: ask for an amount within it, or use another queue.`,
  },
  {
    causes: ['submit-rejected'],
    origin: "recording: public output of Torque's qsub and of sites' wrappers",
    match: /ruserok failed|Access from host not allowed|is no submit host|not allowed from this host/,
    advice: () =>
      `This host may not submit jobs, whatever they ask for. Submit from a login node. If a job submits further jobs, run that part on a login node, or ask the site to let compute nodes submit.`,
  },
  {
    causes: refused,
    origin: 'recording: public output of PBS and Torque',
    match: /rejected by all possible destinations/,
    advice: (facts) =>
      `None of the queues that it could be routed to takes this request. Compare its walltime and its number of nodes with their minimums and maximums, and check that your group may use them. ${seeQueues(facts)}`,
  },
  {
    causes: ['submit-rejected'],
    origin: "recording: public output of Grid Engine's qsub",
    match: /requested parallel environment|use parallel environments instead|-pe option must have/,
    advice: () =>
      `Several slots need a parallel environment, and each site names its own. ${code('qconf -spl')} lists them: ask with ${code('-pe NAME SLOTS')}. For threads on one node, choose one for which ${code('qconf -sp NAME')} shows the rule ${code('$pe_slots')}.`,
  },
  {
    causes: ['unschedulable'],
    origin: 'recording: public output of PBS',
    match: /Can Never Run: Insufficient amount of/,
    advice: (facts) =>
      `No set of nodes has the resource that the comment names, so waiting will not help unless the site adds some. ${code('pbsnodes -a')} shows what each node has: ask for that, or use another queue. ${seeQueues(facts)}`,
  },
  {
    causes: ['submit-transient'],
    origin: slurmErrors,
    match: /I\/O error writing script\/environment to file/,
    advice: () =>
      `Slurm's controller could not store the job, most often because its own disk is full. Neither your request nor your quota is at fault: tell the site, and submit it again once they have made room.`,
  },
  {
    causes: ['submit-rejected'],
    origin: 'recording: OpenPBS 23.06 and slurm 22.05, refused options',
    match:
      /illegal -\w value|(?:unrecognized|invalid|unknown) option|Illegal attribute|Unknown resource|Bad argument for option/i,
    advice: () =>
      `The submit command does not take the option or value that its message names. Mend its spelling, or remove it: it may belong to another scheduler or version. Look in the script's directives too.`,
  },
];
