import type { Cluster } from '../../clusters/cluster.js';
import type { Clusters } from '../../clusters/clusters.js';
import { InputError, messageOf } from '../../model/errors.js';
import { forecastOf } from '../../policy/mend-wording.js';
import type { Forecast, Preview } from '../../protocol/commands.js';
import type { Definition } from '../../store/definition.js';
import { findStored } from '../../store/names.js';
import { changeOf, intactDefinition } from './change.js';
import { checkOn } from './check.js';
import { draftOf } from './define.js';
import { earlierSizesOf } from './earlier-usage.js';
import type { GivenCampaign } from './given.js';
import { placeOn } from './place.js';
import { targetOf } from './target.js';
import { unheardWarnings } from '../../policy/events.js';

/** What a `run` would do with each job. Throws what `run` would refuse, and writes nothing. */
export async function preview(
  clusters: Clusters,
  namespace: string | undefined,
  name: string,
  requested: GivenCampaign,
): Promise<Preview> {
  const asked = await clusters.choose(requested.settings.cluster);
  const stored = namespace === undefined ? undefined : await findStored(clusters.directories, namespace, name);
  const { cluster, given } = await placeOn(clusters, requested, asked, stored);
  const before = stored && (await intactDefinition(stored, cluster));
  const { site, warnings } = await checkIfReachable(cluster, given, before);
  const found = stored ? await changePreview({ stored, cluster, before }, given, site) : await firstPreview(given);
  const sizing = await earlierSizing(cluster, given, site, stored?.header.instance);
  return {
    ...found,
    sizing: sizing.sentences,
    warnings: [
      ...given.warnings,
      ...unheardWarnings(clusters.notify, given.settings.notify),
      ...clusters.fallbackWarnings(given.settings.cluster, cluster),
      ...warnings,
      ...found.warnings,
      ...sizing.warnings,
    ],
    cluster: {
      name: cluster.name,
      resources: site.resources,
      queues: site.queues,
      target: given.readFor && (await targetOf(cluster)),
    },
  };
}

async function earlierSizing(
  cluster: Cluster,
  { settings, pages }: GivenCampaign,
  site: Definition['site'],
  instance: string | undefined,
): Promise<{ sentences?: string[]; warnings: string[] }> {
  // Sizing tells only a few jobs from many, so the first page is as good as the whole list.
  let count = 0;
  for await (const page of pages()) if ((count = page.length) > 0) break;
  try {
    const sentences = [...(await earlierSizesOf(cluster, { settings, site, count }, instance))].flatMap(
      ([step, sizes]) => Object.values(sizes).map(({ because }) => (step ? `${step}: ${because}` : because)),
    );
    return { sentences: sentences.length > 0 ? sentences : undefined, warnings: [] };
  } catch (error) {
    return { warnings: [`what earlier campaigns used cannot be read: ${messageOf(error)}`] };
  }
}

/** A dry run also serves to check a file away from its cluster, so it checks what it can there. */
async function checkIfReachable(
  cluster: Cluster,
  given: GivenCampaign,
  before?: Definition,
): ReturnType<typeof checkOn> {
  const unchecked = (error: unknown): string =>
    `${cluster.name} cannot be asked, and "run" would need it. ${messageOf(error)}`;
  const usual = { queues: {}, maxArraySize: 1, ...before?.site };
  const warnings: string[] = [];
  const survey = await cluster.backend.survey().catch((error: unknown) => {
    if (cluster.settings.scheduler === 'local') throw error;
    warnings.push(unchecked(error));
    return usual;
  });
  try {
    const checked = await checkOn(cluster, given, before, survey);
    return { site: checked.site, warnings: [...warnings, ...checked.warnings] };
  } catch (error) {
    if (error instanceof InputError || warnings.length === 0) throw error;
    return { site: { ...usual, resources: cluster.settings.resources }, warnings };
  }
}

async function changePreview(
  earlier: Parameters<typeof changeOf>[0],
  given: GivenCampaign,
  site: Definition['site'],
): Promise<Preview> {
  const { before } = earlier;
  const { draft, reviewed, mends, warnings } = await changeOf(earlier, given, site);
  const [only, inFlight] = [draft.only && new Set(draft.only), new Set(reviewed.inFlight)];
  const forecastAt = (index: number): Forecast =>
    forecastOf({
      state: reviewed.states.stateOf(index),
      mend: mends[index],
      stale: reviewed.findings[index]?.stale,
      isNew: before !== undefined && index >= before.count,
      isInFlight: inFlight.has(index),
      isHeldBack: only?.has(index) === false,
    });
  // With steps, a job that is no longer listed never starts.
  const listed = new Set(draft.indexes);
  const unlisted = draft.graph ? [] : [...mends.keys()].filter((index) => !listed.has(index));
  const unlistedToRun = unlisted.filter((index) => forecastAt(index).runs).length || undefined;
  return { ...numbered(draft.indexes, forecastAt), unlistedToRun, warnings };
}

/** What the first `run` of a campaign would do with each job. Without `first` it runs them all, and none is listed. */
export async function firstPreview(given: GivenCampaign): Promise<Preview> {
  if (given.first === undefined) return { forecasts: [], jobs: [], warnings: [] };
  const draft = await draftOf(given);
  const only = draft.only && new Set(draft.only);
  const forecastAt = (index: number): Forecast =>
    forecastOf({ state: 'waiting', isNew: true, isInFlight: false, isHeldBack: only?.has(index) === false });
  return { ...numbered(draft.indexes, forecastAt), warnings: [] };
}

function numbered(
  indexes: readonly number[],
  forecastAt: (index: number) => Forecast,
): Pick<Preview, 'forecasts' | 'jobs'> {
  const numbers = new Map<string, number>();
  const forecasts: Forecast[] = [];
  const jobs = indexes.map((index) => {
    const forecast = forecastAt(index);
    const key = `${forecast.runs} ${forecast.why}`;
    if (!numbers.has(key)) numbers.set(key, forecasts.push(forecast) - 1);
    return numbers.get(key) as number;
  });
  return { forecasts, jobs };
}
