import { brief } from '../model/clues.js';
import { inputError } from '../model/errors.js';
import type { Graph } from '../model/graph.js';
import { indexOfKey } from '../model/ids.js';
import { pageOf, pageSize, type CampaignStatus } from '../model/plan.js';
import type { JobState } from '../model/records.js';
import { isLive } from '../policy/campaign-control.js';
import { readinessOf } from '../policy/readiness.js';
import type { PaceSample } from '../policy/time-left.js';
import { readCampaignStatus } from './campaign-status.js';
import { type Definition, findIndexes, readDefinition, readEntries, readGraph } from './definition.js';
import { type Live, type LiveAttempt, readLive } from './live.js';
import type { Stored } from './names.js';
import { readStale, type StaleJob } from './stale.js';
import { followStates, type JobStates, readStates } from './states.js';

const maxNamed = 5;
export const heldBackReason = 'held back by --first, until a run without it';
const statesWorthALook: JobState[] = [
  'failed',
  'unverified',
  'verifying',
  'running',
  'succeeded',
  'queued',
  'cancelled',
  'waiting',
];

/** A campaign at one moment: its ledger, with the poller's last word on which attempts are queued or running. */
export class View {
  readonly #attempts = new Map<number, LiveAttempt>();
  readonly #only?: Set<number>;
  #stale?: Map<number, string>;
  #schedulerJobs?: number;

  private constructor(
    readonly stored: Stored,
    readonly definition: Definition,
    readonly graph: Graph | undefined,
    readonly status: CampaignStatus | undefined,
    readonly states: JobStates,
    readonly live: Live[],
  ) {
    this.#only = definition.only && new Set(definition.only);
    for (const attempt of live.flatMap(({ attempts = [] }) => attempts)) {
      const index = indexOfKey(attempt.key);
      const current = attempt.revision >= (states.revisions[index] ?? Infinity) && states.stateOf(index) === 'waiting';
      if (current) this.#attempts.set(index, attempt);
    }
  }

  /** With the status that is stored, unless one is `assumed`. */
  static async of(stored: Stored, assumed?: CampaignStatus): Promise<View> {
    // The status is read first, so that counts are never older than a state of "finished".
    const status = assumed ?? (await readCampaignStatus(stored));
    const definition = await readDefinition(stored, stored.header.definition);
    const live = await readLive(stored);
    const states = await (isLive(status?.state) ? followStates : readStates)(stored, definition.count);
    // An index that is empty, or that shows unfinished jobs in a campaign that has ended, may have lost lines.
    if (!isLive(status?.state) || states.revisions.every((revision) => revision === 0))
      await states.addFromLedger(stored);
    return new View(stored, definition, await readGraph(stored, definition), status, states, live);
  }

  get liveAttempts(): LiveAttempt[] {
    return [...this.#attempts.values()];
  }

  get pace(): PaceSample[] {
    return this.live.find(({ pace }) => pace)?.pace ?? [];
  }

  /** The lines of `attention` that are about hooks of `notify`. */
  get undelivered(): string[] {
    return this.live.flatMap(({ undelivered }) => undelivered ?? []);
  }

  liveAttemptOf(index: number): LiveAttempt | undefined {
    return this.#attempts.get(index);
  }

  stateOf(index: number): JobState {
    return this.#attempts.get(index)?.state ?? this.states.stateOf(index);
  }

  /** Whether the jobs before it have failed, or the campaign no longer lists it. */
  isBlocked(index: number): boolean {
    return this.graph !== undefined && readinessOf(this.graph, this.states, index) === 'blocked';
  }

  /** The jobs with these ids. A step's name stands for all its jobs. */
  async indexesOf(ids: readonly string[]): Promise<number[]> {
    const { graph } = this;
    const indexes = await findIndexes(this.stored, this.definition, ids);
    const found = ids.map((id, position) => {
      const step = graph?.steps.find(({ name }) => name === id);
      return graph && step ? [...graph.jobsOf(step)] : [indexes[position] as number].filter((index) => index !== -1);
    });
    const unknown = ids
      .filter((_, position) => found[position]?.length === 0)
      .map((id) => JSON.stringify(brief(id, 60)));
    if (unknown.length === 0) return [...new Set(found.flat())];
    const { name } = this.stored.header;
    const steps = graph ? ` Its steps are ${graph.steps.map((step) => step.name).join(', ')}.` : '';
    throw inputError(
      name,
      `has no job ${unknown.slice(0, maxNamed).join(', ')}. "jobward status ${name} --jobs" lists its jobs.${steps}`,
    );
  }

  /** The job with this id, or the one of a step that is most worth a look. */
  async indexOf(id: string): Promise<number> {
    const rankOf = (index: number): number => statesWorthALook.indexOf(this.stateOf(index));
    return (await this.indexesOf([id])).reduce((best, index) => (rankOf(index) < rankOf(best) ? index : best));
  }

  /** Up to a page of jobs in these states, and where to go on from. */
  select(from: number, states: readonly JobState[] | undefined): { indexes: number[]; next?: number } {
    const indexes: number[] = [];
    const pages = new Set<number>();
    for (let index = from; index < this.definition.count; index++) {
      if (states && !states.includes(this.stateOf(index))) continue;
      if (indexes.length === pageSize || pages.add(pageOf(index)).size > 20) return { indexes, next: index };
      indexes.push(index);
    }
    return { indexes };
  }

  /** Why each succeeded job that is stale is so. */
  async staleJobs(): Promise<Map<number, string>> {
    const { states } = this;
    const holds = ({ index, revision }: StaleJob): boolean =>
      states.revisions[index] === revision && states.stateOf(index) === 'succeeded';
    return (this.#stale ??= new Map(
      (await readStale(this.stored)).filter(holds).map(({ index, why }) => [index, why]),
    ));
  }

  /** Why a waiting job may not be sent, if it may not. */
  whyWaiting(index: number): string | undefined {
    if (this.#only?.has(index) === false) return heldBackReason;
    return this.graph && readinessOf(this.graph, this.states, index) === 'early'
      ? 'waiting for earlier steps'
      : undefined;
  }

  whyUnsent(): string {
    if (this.status?.paused) return 'the campaign is paused';
    const refusal = this.live.find((live) => live.refusal)?.refusal;
    // A share of the limit may be between two jobs, so having most of it in use is reason enough.
    const { maxQueued = Infinity } = this.live.find((live) => live.maxQueued) ?? {};
    this.#schedulerJobs ??= new Set(this.liveAttempts.map(({ key, schedulerId }) => schedulerId ?? key)).size;
    const isFull = this.#schedulerJobs >= 0.75 * maxQueued;
    return (
      refusal ??
      (isFull ? `held back by maxQueued (${maxQueued}), until jobs in the scheduler end` : 'not submitted yet')
    );
  }

  async idsOf(indexes: readonly number[]): Promise<string[]> {
    return (await readEntries(this.stored, this.definition, indexes)).map(({ id }) => id);
  }
}
