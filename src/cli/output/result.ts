// What a command prints about a campaign as it finishes.
import { allJobs } from '../../client/jobs.js';
import { hasPausedItself, isOver, jobCount } from '../../client/summary.js';
import { plural } from '../../model/format.js';
import { groupBy } from '../../model/group-by.js';
import { continuationDecision, roundsOf, type Summary } from '../../model/records.js';
import type { Ask } from '../../protocol/commands.js';
import { exitStatus, exitStatusOf } from './exit-status.js';
import { type EarlierFailures, sayFailures } from './failures.js';
import { renderSummary } from './render-summary.js';
import { print, printJson, say } from './terminal.js';

const maxJobsShown = 5;
/**
 * Jobs that succeeded after a retry are listed only for a campaign of up to this many, since that reads every record.
 */
const maxJobsScanned = 2000;

export function showSummary(summary: Summary, json: boolean | undefined): Promise<void> {
  return json ? printJson(summary) : print(renderSummary(summary));
}

/**
 * Shows the summary at the end of a command with `--detach`, and returns the exit status: 0 while the campaign goes on.
 */
export async function showDetached(summary: Summary, json: boolean | undefined): Promise<number> {
  await showSummary(summary, json);
  return isOver(summary) || hasPausedItself(summary) ? exitStatusOf(summary) : exitStatus.done;
}

/** Says how a campaign that was followed came out, and returns the exit status for it. */
export async function showResult(
  ask: Ask,
  summary: Summary,
  json: boolean | undefined,
  earlier?: EarlierFailures,
): Promise<number> {
  await sayFailures(ask, summary, earlier);
  if (!json && jobCount(summary) <= maxJobsScanned && summary.counts.succeeded > 0)
    await saySuccessesAfterRetry(ask, summary.name);
  if (json && hasPausedItself(summary)) say(renderSummary(summary));
  await showSummary(summary, json);
  return exitStatusOf(summary);
}

async function saySuccessesAfterRetry(ask: Ask, name: string): Promise<void> {
  const failedAttempts: { id: string; cause: string }[] = [];
  for await (const { id, attempts } of allJobs(ask, name, ['succeeded']))
    failedAttempts.push(
      ...(roundsOf(attempts).at(-1) ?? []).slice(0, -1).map(({ cause = 'unknown', decision }) => ({
        id,
        cause: decision?.startsWith(continuationDecision) ? 'from a checkpoint' : cause,
      })),
    );
  for (const [cause, attempts] of groupBy(failedAttempts, (attempt) => attempt.cause)) {
    const ids = [...new Set(attempts.map(({ id }) => id))];
    const shown = ids.slice(0, maxJobsShown).join(', ');
    say(
      `${plural(ids.length, 'job')} succeeded on a later attempt (${cause}): ${shown}${ids.length > maxJobsShown ? ', …' : ''}`,
    );
  }
}
