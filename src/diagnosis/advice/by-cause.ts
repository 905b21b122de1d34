// The advice for each cause, where no symptom or reason says more. It still draws on the job's figures and status.
import { advice as general, type Cause } from '../../model/causes.js';
import { formatDuration, MiB } from '../../model/format.js';
import { allocationFailurePatterns } from '../../policy/application-messages.js';
import type { Facts, Measure } from '../facts.js';
import { isNearLimit } from '../figures.js';
import { isFailedSchedulerCall } from '../submit-errors.js';
import { type Signs, symptoms } from '../symptoms/find.js';
import { commandNotFound } from '../symptoms/shell.js';
import { stepsOf } from '../symptoms/symptom.js';
import { cancelledAdvice, killedAdvice } from './kills.js';
import { unlistedRefusalAdvice } from './refused-requests.js';
import { describeUse, memoryToTry, moreMemory, moreTime, showBytes } from './sizes.js';
import { code, elsewhere, idOf, recordCommand } from './wording.js';

export function memoryDoubt(facts: Facts): string[] {
  return isNearLimit(facts.memory)
    ? [`It was also at its memory limit, which may be the real cause. ${moreMemory(facts).join(' ')}`]
    : [];
}

/** A sentence with the command that shows a job's figures, if the input has none. */
function whereToLook({ used, limit }: Measure, facts: Facts): string {
  return used || limit || facts.inCampaign ? '' : ` ${recordCommand(facts)} shows what it had and used.`;
}

export function refusedAllocation(text: string): boolean {
  return allocationFailurePatterns.some(({ match }) => match.test(text));
}

export function memoryAdvice(facts: Facts): string[] {
  const { memory, evidence, text, inCampaign } = facts;
  const wasKilled = evidence.some((line) =>
    /\boom|OUT_OF_ME|kill|exceed|MEMLIMIT|stopped it|gone over|Out Of Memory/i.test(line),
  );
  if (!wasKilled && refusedAllocation(text)) {
    const size = /(?:allocate (?:vector of size )?|allocation of )([\d.]{1,16} [KMGT]i?[Bb]|\d{8,20} bytes)/.exec(
      text,
    )?.[1];
    return [
      `The system refused the program ${size ? `${size} of memory in one piece` : 'memory'}. ${moreMemory(facts).join(' ')}`,
      `A larger request helps only if ${code('ulimit -v')} in the job shows a limit that grows with it${inCampaign ? '' : ', or if it brings a larger node'}. Otherwise the program must work on less at a time${size ? ', or that size comes from a mistake in its input' : ''}.`,
    ];
  }
  // Torque's mail does not say which limit was passed, so a size worked out from resident memory could be far too small.
  if (!inCampaign && !memory.limit && text.includes('Job exceeded a memory resource limit'))
    return [
      `It passed one of its limits on memory, and the mail does not say which. Compare ${code('resources_used.mem')} and ${code('resources_used.vmem')} with the ${code('mem')}, ${code('vmem')} and ${code('pvmem')} that it asked for, and double the one that it passed. Virtual memory can be many times the memory in use, above all for Java.`,
    ];
  const bytes = memoryToTry(facts);
  const isHeld = facts.scheduler === 'htcondor' && !inCampaign && /\bheld\b|hold/i.test(text);
  const release = `condor_qedit ${idOf(facts)} RequestMemory ${bytes ? bytes / MiB : 'MEGABYTES'} && condor_release ${idOf(facts)}`;
  const missed = memory.used && memory.limit && memory.used < 0.8 * memory.limit;
  return [
    `It ran out of memory. ${moreMemory(facts).join(' ')}${whereToLook(memory, facts)}`,
    ...(isHeld ? [`While it is held, ${code(release)} runs it again with that.`] : []),
    ...(missed ? ['The recorded peak is a sample, and missed the rise that ended it.'] : []),
  ];
}

function timeAdvice(facts: Facts): string[] {
  const idle = /^CPU Efficiency: (0\.\d\d%)/m.exec(facts.text)?.[1];
  return [
    ...(idle
      ? [
          `It used only ${idle} of its CPUs, so it may have been stuck. Check that its output was still growing before you give it more time.`,
        ]
      : []),
    `It ran out of time. ${moreTime(facts).join(' ')}${whereToLook(facts.time, facts)}`,
    `If the queue allows no more, use a longer queue, split the work, or have the program save checkpoints and go on from them.`,
  ];
}

const namesOutage =
  /[Cc]onnection (?:timed out|refused)|Network is unreachable|No route to host|Name or service not known|failure in name resolution|Max retries exceeded with url/;

function ownErrorAdvice(quotation: string, facts: Facts): string[] {
  if (namesOutage.test(quotation))
    return [
      `The program stopped because something that it uses did not answer: ${quotation}`,
      `Many clusters' nodes cannot reach the internet, so fetch what it needs beforehand, at your login. If it waited for another of its own processes, read that one's output. Otherwise run it again unchanged.`,
    ];
  return [
    `The program stopped with an error of its own, and nothing shows that it hit a limit of the scheduler. Mend what it names: ${quotation}`,
    ...memoryDoubt(facts),
  ];
}

function failureAdvice(facts: Facts, { lastError, lastWords }: Signs): string[] {
  const { exitCode, signal, inCampaign, evidence } = facts;
  const bySignal = symptoms.find(({ signals }) => signal !== undefined && signals?.includes(signal));
  if (lastError) return ownErrorAdvice(lastError.quotation, facts);
  if (bySignal) return [...stepsOf(bySignal, { line: '' }, facts), ...memoryDoubt(facts)];
  if (exitCode === 127) return commandNotFound(undefined, facts);
  if (exitCode === 126)
    return [
      `Exit status 126 means that a program was found and could not be run. Give it ${code('chmod +x')}, and check that it is not a directory.`,
    ];
  if (exitCode === 124)
    return [
      `Exit status 124 is what ${code('timeout')} gives when its own limit passes. If the command uses it, raise that limit: a longer walltime will not help.`,
    ];
  if (evidence.some((line) => line.includes('lacks the text of verify.stdout')))
    return [
      `The command ended without printing the text of ${code('verify.stdout')}. Read its output: either it stopped early, or that text is not what it prints.`,
    ];
  if (lastWords?.isOwnFault) return ownErrorAdvice(lastWords.quotation, facts);
  const what = evidence.some((line) => line.startsWith('setup ended')) ? code('setup') : 'The command';
  const where = inCampaign ? 'its output' : "the job's stderr and the program's own log";
  return [
    `${what} failed${exitCode ? ` with status ${exitCode}` : ' by itself'}, and nothing shows that it hit a limit of the scheduler. Look for the first error in ${where}. If there is none, ${code('set -x')} at the start shows which line failed.`,
    ...memoryDoubt(facts),
  ];
}

const queueCommands: Partial<Record<string, string>> = {
  slurm: 'squeue --me -t all',
  pbs: 'qstat -u "$USER"',
  torque: 'qstat -u "$USER"',
  gridengine: 'qstat',
  lsf: 'bjobs -a',
  htcondor: 'condor_q',
};

function unknownAdvice(facts: Facts, signs: Signs): string[] {
  const lastError = signs.lastError ?? signs.lastWords;
  const { evidence, scheduler, inCampaign, memory } = facts;
  const said = evidence.join('\n');
  if (said.includes('no log or accounting record was given')) return [general.unknown];
  if (/name the scheduler/.test(said)) return [`Run this again with ${code('--scheduler NAME')}.`];
  if (/JobHeld|held by|requeued and held/.test(said))
    return [
      `It is held. ${scheduler === 'slurm' ? code(`scontrol release ${idOf(facts)}`) : 'Whoever holds it'} can release it${scheduler === 'slurm' ? ', unless an administrator holds it' : ''}.`,
    ];
  if (/maintenance/.test(said))
    return [
      'It cannot end before a maintenance or a reservation begins. Ask for less time so that it fits, or leave it queued.',
    ];
  if (said.includes('waiting for nodes to be available'))
    return [
      `The nodes that it needs are down, drained or reserved. ${code('sinfo -R')} and ${code('scontrol show reservation')} show why: wait for them, or ask for less time or for other nodes.`,
    ];
  if (said.includes('waiting under a usage limit'))
    return [
      `It waits for other jobs of yours or of your account to end. If none is running, it asks for more than the limit by itself, and must ask for less: ${code('scontrol show assoc_mgr users="$USER"')} shows the limits and their use.`,
    ];
  if (/not started: waiting|has not ended/.test(said))
    return [
      `It has not ended, and nothing shows that it cannot start or finish. Leave it${said.includes('not started') ? `; ${code(`squeue --start -j ${idOf(facts)}`)} estimates its start` : ''}.`,
    ];
  if (/^[ \t]{0,9}scheduling info:/m.test(facts.text) && said.startsWith('last line: '))
    return [
      `If it is still queued, it waits for queues that are full, loaded or disabled, and nothing shows that it can never start. ${code(`qalter -w v ${idOf(facts)}`)} says whether it would fit an empty cluster, and ${code('qstat -g c')} how full the queues are.`,
    ];
  if (/^last line: .{0,40}(?:\b(?:squeue|sacct|sinfo|scontrol): (?:error|fatal): |LIM is down)/m.test(said))
    return [
      `A command that asks the scheduler failed, which says nothing of the job itself. Try it again from a login node in some minutes, and send the site its message if it still fails.`,
    ];
  if (/^(?:submission|condor_submit): /m.test(said) || (!inCampaign && isFailedSchedulerCall(facts.text)))
    return [
      `A command of the scheduler's failed, and nothing here shows why. Check in the queue that the job was not accepted, and then run that command by hand to see all that it says. If that names nothing in the request, send it to the site.`,
    ];
  return [
    inCampaign
      ? `The evidence does not say why it died. Give the site its scheduler job's id${facts.host ? ` and the node, ${facts.host}` : ''}, and ask what their logs show.`
      : `This does not show why it ended. ${recordCommand(facts)} shows how the scheduler saw it end${scheduler ? `: pass that and the job's stderr to ${code('jobward diagnose')}` : ''}.`,
    ...(lastError ? [`The log's last error is: ${lastError.quotation}`] : []),
    ...(isNearLimit(memory) ? [`${describeUse(memory, showBytes)} So memory is the first thing to raise.`] : []),
    ...(isNearLimit(facts.time)
      ? [`${describeUse(facts.time, formatDuration)} So time is the first thing to raise.`]
      : []),
  ];
}

export function causeAdvice(cause: Cause, facts: Facts, signs: Signs): string[] {
  const { scheduler = '', inCampaign, evidence } = facts;
  const queue = queueCommands[scheduler];
  switch (cause) {
    case 'memory':
      return memoryAdvice(facts);
    case 'walltime':
      return timeAdvice(facts);
    case 'killed':
      return killedAdvice(facts);
    case 'cancelled':
      return cancelledAdvice(facts);
    case 'application-error':
      return failureAdvice(facts, signs);
    case 'unknown':
      return unknownAdvice(facts, signs);
    case 'hung':
      return [
        `${general.hung} The last lines of its output show how far it got; while it hangs, ${code('gdb -p PID -batch -ex bt')} or ${code('py-spy dump -p PID')} on the node shows where it waits.`,
      ];
    case 'node-failure':
      return [
        `A node failed or could not start it, which is not the job's fault. Unless the scheduler has queued it again by itself, run it again unchanged ${elsewhere(facts)}.`,
        `If it happens on every node, ${inCampaign ? `run ${code('jobward doctor')}` : "tell the site, and check that the job does not use up all of a node's memory"}.`,
      ];
    case 'preempted':
      return [
        `It was preempted or requeued, which is not the job's fault.${inCampaign ? '' : ` The scheduler may have queued it again by itself, so look${queue ? ` at ${code(queue)}` : ''} before you submit it again.`}`,
        'If that keeps happening, have the program save checkpoints, or use a queue that is not preempted.',
      ];
    case 'unschedulable':
    case 'submit-rejected':
      return [
        `${cause === 'unschedulable' ? 'It cannot start as it stands, so waiting will not help' : 'The same request will be refused again'}. ${unlistedRefusalAdvice(facts)}`,
      ];
    case 'submit-ambiguous':
      return [
        `The scheduler may have accepted it, and may list it only after a minute or so. Look for it${queue ? ` with ${code(queue)}` : ' in the queue'} before you submit it again, or it may run twice.`,
      ];
    case 'submit-transient':
      return [
        /limit|too many|maximum|only \d+ jobs|MAX_JOBS/i.test(evidence.join('\n'))
          ? 'It would pass a limit on the number of queued jobs. Submit it again when some have ended, or fewer at once.'
          : 'The scheduler cannot take jobs just now, and nothing shows a fault in the request. Submit it again in some minutes, and tell the site if that lasts.',
      ];
    case 'allocation-exhausted':
      return [
        `The account has too little left for this job. A smaller or shorter request may still fit; otherwise have the account topped up, or use another.${scheduler === 'slurm' ? ` ${code('sshare -U -o account,grptresmins%40,grptresraw%80')} shows its limit and use, unless the site has a tool of its own.` : ''}`,
      ];
    case 'disk-quota':
      return [
        `A disk or a quota is full. ${code('df -h .')} and ${code('quota -s')} in the job's directory show which: free some space or files, or have the quota raised.`,
      ];
    case 'succeeded':
    case 'unverified':
      return [general[cause]];
  }
}
