import { ActivityCancellationType, proxyActivities, proxyLocalActivities } from '@temporalio/workflow';
import type { Plan } from '../model/plan.js';
import type { Insights } from '../policy/insights.js';
import type { JobwardActivities, RecordRequest } from '../protocol/activities.js';
import { compact } from '../protocol/payloads.js';

/**
 * Every activity is safe to repeat and is tried until it works, so an outage or a full disk only makes a campaign
 * wait. The heartbeat, not the long timeout, is what notices a dead worker: about as soon as the next listing would.
 */
export function activities({ maxSeconds }: Pick<Plan['poll'], 'maxSeconds'> = { maxSeconds: 20 }): JobwardActivities {
  const patienceMs = 1000 * Math.min(Math.max(maxSeconds, 8), 120);
  return proxyActivities<JobwardActivities>({
    startToCloseTimeout: '366 days',
    heartbeatTimeout: patienceMs,
    retry: { initialInterval: '500ms', maximumInterval: Math.min(patienceMs / 4, 15_000) },
    cancellationType: ActivityCancellationType.TRY_CANCEL,
  });
}

const local = proxyLocalActivities<JobwardActivities>({ startToCloseTimeout: '5s', retry: { maximumAttempts: 1 } });

/** A local activity costs one event instead of six and keeps results out of the history. It cannot wait long. */
export function record(request: RecordRequest, poll: Plan['poll']): Promise<Insights> {
  return local.jobwardRecord(request).catch(() => activities(poll).jobwardRecord(compact(request)));
}
