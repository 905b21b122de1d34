export const causes = [
  'succeeded',
  'unverified',
  'walltime',
  'memory',
  'hung',
  'killed',
  'node-failure',
  'preempted',
  'unschedulable',
  'allocation-exhausted',
  'disk-quota',
  'application-error',
  'cancelled',
  'submit-rejected',
  'submit-transient',
  'submit-ambiguous',
  'unknown',
] as const;

/** Why an attempt ended. */
export type Cause = (typeof causes)[number];

/** What a person should do about jobs that ended this way, in general. `diagnosis/advice` goes by one job's evidence. */
export const advice: Record<Cause, string> = {
  succeeded: 'Nothing to do.',
  unverified:
    'It may have finished, with output that is late: then look again. If its output is really missing or wrong, find out why from its logs, and run it again.',
  walltime: 'Ask for more time, or make the job checkpoint.',
  memory: 'Ask for more memory.',
  hung: 'It stopped making progress, so more time will not help. Look for a deadlock or a wait for input.',
  killed: 'It was killed from outside, most often for memory. Compare its use with its request, or ask the site.',
  'node-failure': 'The node failed, not the job. Run it again elsewhere.',
  preempted: 'It gave way to other work. Run it again, or use a queue that is not preempted.',
  unschedulable: 'It can never start as it stands. Change the request that the evidence names.',
  'allocation-exhausted': 'The compute allocation is spent. Have it topped up, or use another account.',
  'disk-quota': 'Free some disk space, or have the quota raised.',
  'application-error':
    'The command itself failed. Read its output, mend the command or its input, and run the campaign again.',
  cancelled: 'It was cancelled. If nobody meant that, it was probably preempted, and can be run again.',
  'submit-rejected': 'The scheduler will not take this request. Change what its message names.',
  'submit-transient': 'The scheduler refused it for now. Submit it again later.',
  'submit-ambiguous': 'The scheduler may have accepted it. Look for it in the queue before you submit it again.',
  unknown: "The evidence does not say why. Look at the scheduler's accounting and the job's logs, or ask the site.",
};
