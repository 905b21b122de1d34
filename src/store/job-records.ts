// What is told of single jobs: whole records, and the shorter rows of `results` and `status --jobs`.
import { type JobEntry, settingsOf } from '../model/campaign.js';
import { brief } from '../model/clues.js';
import { attemptNumberOf } from '../model/ids.js';
import { pageOf, pageSize } from '../model/plan.js';
import { type AttemptRecord, isFinal, type JobRecord } from '../model/records.js';
import { blockersOf } from '../policy/readiness.js';
import type { JobLine, JobResult } from '../protocol/commands.js';
import { readEntries } from './definition.js';
import { attemptPath } from './layout.js';
import { type JobHistory, readFirstPlaces, readHistories } from './ledger.js';
import { noteOf } from './live.js';
import { Provenance } from './provenance.js';
import { readResultKeys, readResults, withResults } from './results.js';
import type { View } from './view.js';

const maxBlockers = 100;
const maxBlockersInNote = 5;

export async function jobRecords(view: View, indexes: readonly number[]): Promise<JobRecord[]> {
  const { stored, definition } = view;
  const pages = [...new Set(indexes.map(pageOf))];
  const isSparse = indexes.length < (pages.length * pageSize) / 2;
  const [histories, entries, results] = await Promise.all([
    readHistories(stored, pages, isSparse ? new Set(indexes) : undefined),
    readEntries(stored, definition, indexes),
    readResults(stored, indexes.some((index) => mayHaveResult(view, index)) ? pages : []),
  ]);
  const provenance = new Provenance(stored, definition.settings, await view.staleJobs());
  const records: JobRecord[] = [];
  for (const [position, index] of indexes.entries()) {
    const [entry, history] = [entries[position] as JobEntry, histories.get(index)];
    const record = recordOf(view, index, entry, history);
    if (history?.entry.blocked) Object.assign(record, await whyBlocked(view, index));
    if (entry.vars) record.vars = entry.vars;
    records.push(await provenance.add(record, index, entry, history));
  }
  const sources = records.map(({ state, step }, position) => {
    const key = histories.get(indexes[position] as number)?.attempts.at(-1)?.key;
    const source = settingsOf(definition.settings, step).result;
    return state === 'succeeded' && key && source ? { key, source } : undefined;
  });
  return withResults(stored, records, sources, results);
}

/** The rows of `jobward results`. */
export async function jobResults(view: View, indexes: readonly number[]): Promise<JobResult[]> {
  const plain = await plainRows(view, indexes, readResults);
  const others = (
    await jobRecords(
      view,
      indexes.filter((_, at) => !plain[at]),
    )
  ).values();
  return plain.map((row) => {
    if (row) return row;
    const { id, step, state, vars, result, note } = others.next().value as JobRecord;
    return { id, step, state, vars, result, note };
  });
}

/** Records with at least what a line of `status --jobs` shows. */
export async function jobLines(view: View, indexes: readonly number[]): Promise<JobLine[]> {
  const succeeded = indexes.filter((index) => view.stateOf(index) === 'succeeded');
  const [rows, places] = await Promise.all([
    plainRows(view, succeeded, readResultKeys),
    readFirstPlaces(view.stored, [...new Set(succeeded.map(pageOf))]),
  ]);
  const plain = new Map<number, JobLine>();
  for (const [at, index] of succeeded.entries()) {
    const [row, place] = [rows[at], places.get(index)];
    if (row && place) plain.set(index, { id: row.id, state: row.state, attempts: [place] });
  }
  const others = (
    await jobRecords(
      view,
      indexes.filter((index) => !plain.has(index)),
    )
  ).values();
  return indexes.map((index) => plain.get(index) ?? (others.next().value as JobRecord));
}

/** The rows that need no ledger. A job that has succeeded with one entry has had one attempt. */
async function plainRows(
  view: View,
  indexes: readonly number[],
  read: typeof readResults,
): Promise<(JobResult | undefined)[]> {
  const { stored, definition, states } = view;
  const [entries, results, stale] = await Promise.all([
    readEntries(stored, definition, indexes),
    read(stored, [...new Set(indexes.map(pageOf))]),
    view.staleJobs(),
  ]);
  return indexes.map((index, at): JobResult | undefined => {
    const [{ id, step, vars }, state] = [entries[at] as JobEntry, view.stateOf(index)];
    if (state !== 'succeeded') return { id, step, state, vars };
    if (states.revisions[index] !== 1 || stale.has(index)) return undefined;
    if (!settingsOf(definition.settings, step).result) return { id, step, state, vars };
    const found = results.get(`${index}.1`);
    return found && 'value' in found ? { id, step, state, vars, result: found.value } : undefined;
  });
}

function mayHaveResult(view: View, index: number): boolean {
  const step = view.graph?.stepOf(index).name;
  return view.stateOf(index) === 'succeeded' && settingsOf(view.definition.settings, step).result !== undefined;
}

function recordOf(view: View, index: number, { id, step }: JobEntry, history: JobHistory | undefined): JobRecord {
  const state = view.stateOf(index);
  const directory = (key: string): string => `${view.stored.root}/${attemptPath(key)}`;
  const attempts = (history?.attempts ?? []).map(({ key, definition: _definition, ...rest }): AttemptRecord =>
    Object.assign(rest, { directory: directory(key) }),
  );
  if (isFinal(state)) {
    const cause =
      state === 'failed' ? (attempts.at(-1)?.cause ?? 'unknown') : (state as 'succeeded' | 'unverified' | 'cancelled');
    const isLost = state !== 'cancelled' && attempts.length === 0;
    return isLost
      ? { id, step, state, cause, note: 'the record of its attempts has been lost', attempts }
      : { id, step, state, cause, attempts };
  }
  const live = view.liveAttemptOf(index);
  if (!live) {
    const { notBefore = 0 } = history?.entry.past ?? {};
    const unsent =
      notBefore > Date.now()
        ? `it is retried at ${new Date(notBefore).toISOString()} (retry.delay)`
        : (view.whyWaiting(index) ?? view.whyUnsent());
    return { id, step, state, note: state === 'waiting' ? unsent : attempts.at(-1)?.evidence.at(-1), attempts };
  }
  const { key, schedulerId, host, size, used = {}, submittedAt, startedAt } = live;
  const number = attemptNumberOf(key);
  const current = {
    number,
    schedulerId,
    host,
    evidence: [],
    requested: size,
    used,
    submittedAt: new Date(submittedAt).toISOString(),
    startedAt: startedAt === undefined ? undefined : new Date(startedAt).toISOString(),
  };
  const earlier = attempts.filter((attempt) => attempt.number < number);
  return { id, step, state, note: noteOf(live), attempts: [...earlier, { ...current, directory: directory(key) }] };
}

async function whyBlocked(view: View, index: number): Promise<Pick<JobRecord, 'note' | 'blockedBy'>> {
  const { graph } = view;
  if (!graph || view.stateOf(index) !== 'cancelled') return {};
  if (graph.isRemoved(index)) return { note: 'the campaign no longer lists it' };
  const blockers = blockersOf(graph, view.states, index);
  const blockedBy = await view.idsOf(blockers.slice(0, maxBlockers));
  const shown = blockedBy.slice(0, maxBlockersInNote).map((id) => brief(id, 60));
  return { blockedBy, note: `blocked by ${shown.join(', ')}${blockers.length > maxBlockersInNote ? ', …' : ''}` };
}
