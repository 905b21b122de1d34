import {
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  makeContinueAsNewFunc,
  setHandler,
} from '@temporalio/workflow';
import type { JobRecord } from '../model/records.js';
import { inputFailureType } from '../protocol/commands.js';
import { type Compact, compact, expand } from '../protocol/payloads.js';
import { activities } from './activities.js';
import { refusing, unwrapped } from './failures.js';
import { type LaneState, newLane } from './lane-state.js';
import { Lane } from './lane.js';
import { checkVersion, isOurs, orderSignal, stateVersion } from './messages.js';

/** Sees a share of a campaign's jobs to their end. Started by `jobwardCampaign`. */
export async function jobwardLane(input: Compact<LaneState>): Promise<JobRecord | undefined> {
  const state = refusing(() => expand(input));
  checkVersion(state);
  const lane = refusing(() => new Lane(state));
  setHandler(orderSignal, (order) => {
    if (isOurs(order)) lane.obey(order);
  });
  // Cancellation is a flag on each job, since cancelling jobs takes activities of its own.
  CancellationScope.current().cancelRequested.catch(() => lane.cancel());
  return CancellationScope.nonCancellable(async () => {
    const continueAsNew = makeContinueAsNewFunc<typeof jobwardLane>({ workflowType: 'jobwardLane' });
    await lane.run((next) => continueAsNew(compact(next)));
    if (state.campaign) return undefined;

    const { plan } = state.order;
    const job = await activities(plan.poll).jobwardOutcome(plan.ref);
    const standing = {
      state: state.cancelRequested ? ('cancelled' as const) : ('finished' as const),
      epoch: 0,
      lanes: 1,
    };
    await activities(plan.poll).jobwardPublish({ campaign: plan.ref, standing });
    if (state.cancelRequested) throw new CancelledFailure('the job was cancelled');
    return job;
  });
}

/** A lane of one, behind `runJob`. */
export async function jobwardJob(call: {
  name: string;
  instance: string;
  job: unknown;
}): Promise<JobRecord | undefined> {
  const { name, instance, job: campaign } = call ?? {};
  const { plan } = await activities()
    .jobwardOpen({ name, instance, call: true, command: { kind: 'run', campaign } })
    .catch(unwrapped);
  if (plan.count !== 1) {
    throw ApplicationFailure.nonRetryable(`runJob was given ${plan.count} jobs. Use runJobs.`, inputFailureType);
  }
  const work = { slots: 1, jobs: 1, pages: [0], recheck: [], cancel: [] };
  return jobwardLane(newLane(0, { version: stateVersion, id: instance, plan, epoch: 0, mode: 'run', ...work }));
}
