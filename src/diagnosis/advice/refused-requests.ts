// Advice on the less common refusals, and on a site's own, which can be told only by what they speak of.
import type { Cause } from '../../model/causes.js';
import type { Facts } from '../facts.js';
import { type Reason, seeQueues } from './refusals.js';
import { code, idOf } from './wording.js';

const refused: readonly Cause[] = ['submit-rejected', 'unschedulable'];
const pbsMessages = 'source: OpenPBS 23.06 src/lib/Liblog/pbs_messages.c';
const lsfErrors = 'source: volclava 2.2 lsbatch/lib/lsb.err.c';
const condorSubmit = 'source: htcondor 25.13 src/condor_submit.V6/submit.cpp';
const qmaster = "recording: public output of Grid Engine's qsub";

export const requestReasons: readonly Reason[] = [
  {
    causes: ['submit-rejected'],
    origin: "recording: public output of Slurm's sbatch, and of Grid Engine's and PBS's qsub",
    match:
      /Unable to open file|Unable to read script file|qsub: (?:opening )?script file|cannot access script file|must be an ascii script/,
    advice: () =>
      `The submit command could not read the script. It takes the first word that is no option for the script's name, so check that path, and look for a stray space or an empty variable among the options. To submit a command and not a script, put it in one.`,
  },
  {
    causes: refused,
    origin: qmaster,
    match: /no suitable queues|not allowed to run in any queue/,
    advice: (facts) =>
      `No queue both admits you and offers all that it asks for. ${code('qsub -w v')} with the same options${facts.inCampaign ? '' : `, or ${code(`qalter -w v ${idOf(facts)}`)} if it is queued,`} says why each queue was passed over. If ${code('qstat -g c')} lists no queue with slots, tell the site.`,
  },
  {
    causes: ['submit-rejected'],
    origin: qmaster,
    match: /positive submission priority/,
    advice: () => `Only an operator may raise a job's priority. Leave out ${code('-p')}, or give it 0 or less.`,
  },
  {
    causes: ['submit-rejected'],
    origin: qmaster,
    match: /not a valid object name|job name too long|not allowed (?:in|as)[a-z ]{0,30} objectname|Bad job name/,
    advice: () =>
      `The job's name is not allowed. Use a short one of letters, digits and "_" that starts with a letter.`,
  },
  {
    causes: ['submit-rejected'],
    origin: lsfErrors,
    match: /No matching job found|Invalid Job Dependency|did not satisfy dependency/,
    advice: () =>
      `It depends on a job that the scheduler does not know, most often because that ended some time ago. If that job succeeded, submit this one without the dependency; otherwise mend its id or name.`,
  },
  {
    causes: ['submit-rejected'],
    origin: lsfErrors,
    match:
      /Job array index too large|Array job exceeds server or queue size|array size too large|more than \d{1,9} tasks/,
    advice: () =>
      `The array is larger than the site allows. Submit it as several smaller ones, and add an offset to the index in the script.`,
  },
  {
    causes: ['submit-rejected'],
    origin: lsfErrors,
    match: /Bad resource requirement syntax|Error in (?:select|rusage) section|Error near "/,
    advice: () =>
      `LSF could not read the ${code('-R')} string. Quote it whole, as in ${code('-R "rusage[mem=4000] span[hosts=1]"')}, and use only resources that ${code('lsinfo -r')} lists.`,
  },
  {
    causes: ['submit-rejected'],
    origin: lsfErrors,
    match: /Too (?:many|few) (?:processors|tasks) requested/,
    advice: () =>
      `Its ${code('-n')} is outside what the queue allows. ${code('bqueues -l QUEUE')} shows the range as TASKLIMIT or PROCLIMIT: ask for a number within it, or use another queue.`,
  },
  {
    causes: refused,
    origin: pbsMessages,
    match:
      /Access to queue is denied|User cannot use the queue|group not permitted to use this partition|has no permission for (?:cluster )?queue/,
    advice: (facts) =>
      `That queue is kept for other users or groups. Use another, or ask its owner or the site to add you. ${seeQueues(facts)}`,
  },
  {
    causes: ['submit-rejected'],
    origin: pbsMessages,
    match: /Bad [UG]ID for job execution/,
    advice: () =>
      `The server will not run jobs as this user or group from this host. Submit from a login node, not as root, and name only a group that ${code('id')} lists. If that fails too, the site must mend your account.`,
  },
  {
    causes: ['submit-rejected'],
    origin: pbsMessages,
    match: /No default queue specified|Queue name must be specified/,
    advice: (facts) => `There is no default queue, so name one with ${code('-q')}. ${seeQueues(facts)}`,
  },
  {
    causes: ['submit-rejected'],
    origin: pbsMessages,
    match: /cannot be used with "?select|Resource invalid in "select"/i,
    advice: () =>
      `It mixes two ways to ask for resources. Put CPUs, memory and GPUs inside the select statement and the walltime outside it, as in ${code('-l select=1:ncpus=4:mem=8gb -l walltime=1:00:00')}, and leave out ${code('-l nodes')}.`,
  },
  {
    causes: refused,
    origin: 'source: Torque 6.1 src/server/svr_jobfunc.c',
    match: /cannot locate feasible nodes/,
    advice: () =>
      `No set of nodes has the ${code('nodes')}, ${code('ppn')} and properties that it asks for. ${code('pbsnodes -a')} shows each node's np and properties: ask for no more than those.`,
  },
  {
    causes: refused,
    origin: pbsMessages,
    match: /Job (?:violates|exceeds) queue (?:and\/or server )?resource limits/,
    advice: () =>
      `Its walltime, CPUs, memory or nodes are above the queue's maximum or below its minimum. Compare them with resources_max and resources_min in ${code('qstat -Qf QUEUE')} and ${code('qstat -Bf')}, and fit the request to those or use another queue.`,
  },
  {
    causes: ['submit-rejected'],
    origin: 'recording: public output of Slurm',
    match: /Invalid node name specified/,
    advice: () =>
      `A name in ${code('--nodelist')} or ${code('--exclude')} is no node of this cluster. ${code('sinfo -N')} lists them.`,
  },
  {
    causes: ['submit-rejected'],
    origin: condorSubmit,
    match:
      /ERROR: (?:Executable file |Can't access executable file|No such directory: )|Can't open ".{0,300}" {1,9}with flags/,
    advice: () =>
      `A path in the submit file does not exist, or may not be used. ${code('executable')} is relative to where you submit, and the other files to ${code('initialdir')}. Mend the path that the message names, and create the directories for the logs first.`,
  },
  {
    causes: ['submit-rejected'],
    origin: condorSubmit,
    match: /Parse error in expression|on Line \d{1,6} of |doesn't contain any "queue" commands/,
    advice: () =>
      `The submit file is malformed. Each line is ${code('name = value')}, a string in an expression needs double quotes, and the last line is ${code('queue')}. ${code('condor_submit -dry-run - FILE')} checks it without submitting.`,
  },
];

const accountOptions: Partial<Record<string, string>> = {
  slurm: '--account',
  pbs: '-A',
  torque: '-A',
  gridengine: '-P',
  lsf: '-P',
  htcondor: 'accounting_group',
};

const topics: readonly (readonly [name: string, words: RegExp])[] = [
  ['account or project', /\b(?:account|project)s?\b/i],
  ['time limit', /\b(?:wall ?(?:time|clock)|time ?limit|run ?time|h_rt)\b|--time\b/i],
  ['memory', /\b(?:memory|mem|h_vmem)\b/i],
  ['GPUs', /\b(?:n?gpus?|gres)\b/i],
  ['number of CPUs or nodes', /\b(?:n?cpus|cores|ntasks|nodes)\b/i],
];

/** The advice for a refusal that no reason knows. It names the parts of the request that the message speaks of. */
export function unlistedRefusalAdvice(facts: Facts): string {
  const said = facts.evidence.join(' ');
  const named = topics.filter(([, words]) => words.test(said)).map(([name]) => name);
  if (named.length === 0)
    return `Change what the scheduler's message names. If that is unclear, submit a job that asks for nothing, and add the options back one at a time; if even that does not run, send the message to the site.${/limit|exceed|resource|max|never run/i.test(said) ? ` ${seeQueues(facts)}` : ''}`;
  const option = accountOptions[facts.scheduler ?? ''];
  const help =
    named[0] === topics[0]?.[0]
      ? `Name one that you belong to${option ? `, with ${code(option)}` : ''}; its owner or the site can add you.`
      : seeQueues(facts);
  return `The scheduler's message is about the job's ${named.join(' and ')}: set or change that as it says. ${help}`;
}
