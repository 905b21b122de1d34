// A new worker replays every lane at once, on one thread. If that outlasts a task's timeout it starts over, and may
// never catch up. These bounds keep a lane's replay to about a second.
import { patched, workflowInfo } from '@temporalio/workflow';

const maxEvents = 600;
const maxAttempts = 1500;

/** `attempts` have ended in this run. A burst of them takes few events, and as long to replay. */
export function historyIsLong(attempts = 0): boolean {
  const { continueAsNewSuggested, historyLength } = workflowInfo();
  return continueAsNewSuggested || historyLength >= maxEvents || attempts >= maxAttempts;
}

/** Progress is only for Temporal's UI, and each report of it costs about 17 events, so a lane of `jobs` sends few. */
export function jobsPerReport(jobs: number): number {
  return Math.max(patched('fewer-progress-reports') ? 20 : 5, jobs / 25);
}

/** Between Temporal's default and its limit. No longer than needed, since a task that dies with its worker waits it out. */
export function laneTaskTimeoutMs(lanes: number): number {
  return 1000 * Math.min(Math.max(10, 4 * lanes), 120);
}
