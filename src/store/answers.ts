import { LRUCache } from 'lru-cache';
import { settingsOf } from '../model/campaign.js';
import { inputError } from '../model/errors.js';
import type { JobRecord } from '../model/records.js';
import type { Answer, Ask, Question } from '../protocol/commands.js';
import { compact } from '../protocol/payloads.js';
import { readDeclaration } from './declaration.js';
import { describeEnds, findEnds } from './ends.js';
import { listCampaigns } from './listing.js';
import { takeWithinPayloadLimit } from './payload-limit.js';
import { type ClusterDirectory, findStored, mustFindStored, namesIn } from './names.js';
import { readLogs, withoutRepeatedEnd } from './logs.js';
import { startingNames, startingSummary } from './starting.js';
import { timeLeft } from './time-left.js';
import { View } from './view.js';
import { jobRecords, jobLines, jobResults } from './job-records.js';
import { summaryOf } from './summary.js';

/**
 * Answers questions about the campaigns in these directories, from their files alone. `inProcess` if the
 * answers pass through no Temporal payload, and so may be of any size.
 */
export function answerer(directories: readonly ClusterDirectory[], namespace: string, inProcess = false): Ask {
  // Paging through a million jobs must not read all their states for each page.
  const paging = new LRUCache<string, View>({ max: 2, ttl: 30_000, ttlAutopurge: true });

  async function answer(
    question: Exclude<Question, { kind: 'cluster' | 'preview' | 'clean' | 'forget' }>,
  ): Promise<unknown> {
    if (question.kind === 'latest') {
      const [named] = await namesIn(directories, namespace);
      const latest = named ?? (await Promise.all(directories.map((it) => startingNames(it, namespace)))).flat()[0];
      if (!latest) throw inputError('jobward', 'there is no campaign yet. Start one with "jobward run FILE".');
      return latest;
    }
    if (question.kind === 'list') return listCampaigns(directories, namespace);
    if (question.kind === 'exists') return (await findStored(directories, namespace, question.name)) !== undefined;
    const found = await findStored(directories, namespace, question.name);
    const starting =
      !found && question.kind === 'summary' && (await startingSummary(directories, namespace, question.name));
    if (starting) return starting;
    const stored = found ?? (await mustFindStored(directories, namespace, question.name));
    if (question.kind === 'source') return stored.header.source ?? [];
    if (question.kind === 'declaration') return compact(await readDeclaration(stored));
    if (question.kind === 'ends') {
      const ends = await findEnds(stored, question.known);
      return (ends && (await describeEnds(ends))) ?? { jobs: [] };
    }
    const isPaged = question.kind === 'jobs' || question.kind === 'lines' || question.kind === 'results';
    const view = (isPaged && question.from > 0 && paging.get(stored.root)) || (await View.of(stored));
    if (question.kind === 'summary') {
      const summary = await summaryOf(view);
      return question.estimate ? { ...summary, secondsLeft: await timeLeft(stored, view, summary) } : summary;
    }
    if (isPaged) {
      if (paging.get(stored.root) !== view) paging.set(stored.root, view);
      return page(view, question, inProcess);
    }
    const [job] = (await jobRecords(view, [await view.indexOf(question.id)])) as [JobRecord];
    if (question.kind === 'job') return job;
    const logs = await readLogs(stored.host, job, question);
    // A reader that asks for a few `bytes` wants the evidence in stderr, whatever stdout has.
    return settingsOf(view.definition.settings, job.step).script && question.bytes === undefined
      ? withoutRepeatedEnd(logs)
      : logs;
  }
  return answer as Ask;
}

async function page(
  view: View,
  question: Question<'jobs' | 'lines' | 'results'>,
  isWhole: boolean,
): Promise<Answer<'jobs' | 'lines' | 'results'>> {
  const { indexes, next } = view.select(question.from, question.kind === 'results' ? undefined : question.states);
  const all = await { jobs: jobRecords, lines: jobLines, results: jobResults }[question.kind](view, indexes);
  const jobs = isWhole ? all : takeWithinPayloadLimit<(typeof all)[number]>(all);
  return { jobs, next: indexes[jobs.length] ?? next } as Answer<typeof question.kind>;
}
