import type { Job } from '../model/job.js';
import { pageOf } from '../model/plan.js';
import { type Insights, noInsights } from '../policy/insights.js';
import type { Throttle } from '../policy/throttle.js';
import { jobsPerReport } from './history.js';
import { type Order, type Report, stateVersion } from './messages.js';

/** All that a lane carries through continue-as-new. */
export interface LaneState {
  version: typeof stateVersion;
  /** The workflow to report to. A lane of one has none, and returns its job's record. */
  campaign?: string;
  lane: number;
  /** Names the files that only this lane writes. */
  writer: string;
  order: Omit<Order, 'pages' | 'recheck' | 'cancel'>;
  /** Pages still to load, in order. */
  pages: number[];
  /** To load before anything more is submitted: these pages' verifying jobs, and these jobs. */
  urgent: { pages: number[]; jobs: number[] };
  /** Jobs to cancel as soon as they are loaded. */
  cancel: number[];
  jobs: Job[];
  insights: Insights;
  /** The other lanes'. Absent until the first visit to the ledger. */
  shared?: Insights;
  throttles: Record<string, Throttle>;
  /** The lane has paused itself. */
  pause?: Report['pause'];
  /** When to look for scheduler jobs that have nothing to run. */
  sweepAt?: number;
  /** Jobs that it has seen to their end. */
  ended: number;
  reported?: { key: string; ended: number };
  /** The workflow itself was cancelled. */
  cancelRequested?: boolean;
}

export function newLane(lane: number, order: Order, campaign?: string): LaneState {
  const state: LaneState = {
    version: stateVersion,
    campaign,
    lane,
    writer: `${lane}-${order.id}`,
    order,
    pages: [],
    urgent: { pages: [], jobs: [] },
    cancel: [],
    jobs: [],
    insights: noInsights(),
    throttles: {},
    ended: 0,
  };
  takeOrder(state, order, []);
  return state;
}

export function takeOrder(state: LaneState, { pages, recheck, cancel, ...order }: Order, held: readonly Job[]): void {
  // A changed campaign may have changed the resources of jobs that are loaded already.
  const changed = order.plan.ref.definition !== state.order.plan.ref.definition;
  const jobs = union(state.urgent.jobs, cancel, changed ? held.map(({ index }) => index) : []);
  state.urgent = { jobs, pages: union(state.urgent.pages, recheck, jobs.map(pageOf)) };
  state.pages = union(state.pages, pages);
  state.cancel = union(state.cancel, cancel);
  state.order = order;
  if (state.pause && order.epoch > state.pause.epoch) state.pause = undefined;
}

export function isCancelled({ order, cancelRequested = false }: LaneState): boolean {
  return order.mode === 'cancel' || cancelRequested;
}

/** What the campaign has yet to hear, if anything. */
export function reportDue(state: LaneState, status: Report['status']): { report: Report; key: string } | undefined {
  const { campaign, lane, order, pause, reported, ended } = state;
  if (!campaign) return undefined;
  // Being busy is news only as progress, since a paused lane is busy again whenever it records a result.
  const key = [status === 'busy' ? reported?.key.split('/')[0] : `${order.id} ${status}`, pause?.epoch].join('/');
  const progressed = ended - (reported?.ended ?? 0) >= jobsPerReport(order.jobs);
  if (key === (reported?.key ?? '/') && !progressed) return undefined;
  return { report: { version: stateVersion, lane, order: order.id, status, pause }, key };
}

export function union(...lists: number[][]): number[] {
  return [...new Set(lists.flat())].sort((a, b) => a - b);
}
