// A campaign as `status` sums it up: its counts, why its jobs wait, and what a person should look at.
import { type Counts, noCounts, type Summary } from '../model/records.js';
import { isLive } from '../policy/campaign-control.js';
import { alarms, obstacles } from './attention.js';
import { noteOf } from './live.js';
import { heldBackReason, type View } from './view.js';

const maxReasons = 20;

export async function summaryOf(view: View): Promise<Summary> {
  const { name, cluster } = view.stored.header;
  const counts = noCounts();
  for (let index = 0; index < view.definition.count; index++) counts[view.states.stateOf(index)] += 1;
  const { state = counts.waiting + counts.verifying > 0 ? 'running' : 'finished', paused } = view.status ?? {};
  const reasons = new Map<string, number>();
  for (const attempt of view.liveAttempts) {
    counts.waiting -= 1;
    counts[attempt.state] += 1;
    if (attempt.state === 'queued') reasons.set(noteOf(attempt), (reasons.get(noteOf(attempt)) ?? 0) + 1);
  }
  const waits = view.graph || view.definition.only ? countWaits(view) : new Map<string, number>();
  const unsent = counts.waiting - [...waits.values()].reduce((sum, jobs) => sum + jobs, 0);
  for (const [reason, jobs] of waits) reasons.set(reason, jobs);
  if (unsent > 0) reasons.set(view.whyUnsent(), unsent);
  const refusals = view.live.flatMap(({ refusal, refused }) => (refused ? refusal : []));
  const waiting = [...reasons]
    .map(([reason, jobs]) => ({ reason, jobs, ...(refusals.includes(reason) && { refused: true }) }))
    .sort((a, b) => b.jobs - a.jobs);
  // The files cannot tell whether a worker is running. A worker that reads them is one, and any other reader corrects this.
  const watched = isLive(state);
  const summary: Summary = {
    name,
    state,
    counts,
    steps: stepCounts(view),
    stale: (await view.staleJobs()).size,
    heldBack: waits.get(heldBackReason),
    cluster,
    watched,
    waiting: waiting.slice(0, maxReasons),
    attention: [],
  };
  if (paused) {
    const [sampleJob] = await view.idsOf(paused.sampleIndex === undefined ? [] : [paused.sampleIndex]);
    summary.paused = { by: paused.by, reason: paused.reason, sampleJob };
  }
  const attempts = view.liveAttempts;
  summary.attention = [
    ...(await alarms(view.stored, attempts, (indexes) => view.idsOf(indexes))),
    ...(state === 'running' ? await obstacles(view.stored, view.live, attempts.length > 0) : []),
    ...view.undelivered,
  ];
  return summary;
}

function stepCounts(view: View): Summary['steps'] {
  const { graph } = view;
  const countsOf = (indexes: Iterable<number>): Counts => {
    const counts = noCounts();
    for (const index of indexes) counts[view.stateOf(index)] += 1;
    return counts;
  };
  return graph && Object.fromEntries(graph.steps.map((step) => [step.name, countsOf(graph.jobsOf(step))]));
}

function countWaits(view: View): Map<string, number> {
  const waits = new Map<string, number>();
  for (let index = 0; index < view.definition.count; index++) {
    const reason = view.stateOf(index) === 'waiting' && view.whyWaiting(index);
    if (reason) waits.set(reason, (waits.get(reason) ?? 0) + 1);
  }
  return waits;
}
