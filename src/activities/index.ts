import { CompleteAsyncError, Context } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import { Runtime } from '@temporalio/worker';
import type { Cluster } from '../clusters/cluster.js';
import { Clusters, type ClustersOptions, type ClustersInternals } from '../clusters/clusters.js';
import { InputError } from '../model/errors.js';
import type { CampaignRef, CampaignStatus } from '../model/plan.js';
import type { JobRecord } from '../model/records.js';
import { isLive } from '../policy/campaign-control.js';
import type { JobwardActivities, Published } from '../protocol/activities.js';
import { type Ask, inputFailureType, type Question } from '../protocol/commands.js';
import { compact, expand } from '../protocol/payloads.js';
import { answerer } from '../store/answers.js';
import { readCampaignStatus } from '../store/campaign-status.js';
import { LostDefinition } from '../store/definition.js';
import { isCall, nameInPath, storeFormat } from '../store/layout.js';
import { markCall } from '../store/listing.js';
import { openStored, type Stored } from '../store/names.js';
import { jobRecords } from '../store/job-records.js';
import { View } from '../store/view.js';
import { resize } from './attempts/resize.js';
import { sweep } from './attempts/spare-jobs.js';
import { completeLater, confirmAwaited, Slots } from './completion.js';
import { look } from './attempts/evidence.js';
import { examine } from './campaign/examine.js';
import { check, collect } from './attempts/finish.js';
import { close } from './campaign/add.js';
import { EndWaits } from './campaign/await-ends.js';
import { logStatus, logSubmissions, logTakeover, logVerdicts } from './events.js';
import { logFailure } from './log.js';
import { LongWaits } from './long-waits.js';
import { awaitWorkflow, send } from './other-workflows.js';
import { RegisteredAttributes } from './search-attributes.js';
import { backlog, load } from './campaign/load.js';
import { publish } from './campaign/publish.js';
import { record } from './campaign/record.js';
import { select } from './campaign/select.js';
import { Metrics } from './metrics.js';
import { ReadyWaits } from './campaign/await-ready.js';
import { readGiven, upload } from './campaign/given.js';
import { mend } from './campaign/mend.js';
import { open } from './campaign/open.js';
import { preview } from './campaign/preview.js';
import { noteOpened, noteUploaded } from './campaign/starting.js';
import { tidy } from './campaign/tidy.js';
import { Folding } from './campaign/keep.js';
import { questionSchema } from './question-schema.js';
import { validated } from './validated.js';
import { stop } from './attempts/stop.js';
import { submit } from './attempts/submit.js';
import { Notifier } from './notify/notifier.js';
import { dismissPilots } from './pilots/send.js';
import { Poller } from './poller/poller.js';

type LongActivity = 'jobwardWatch' | 'jobwardSend' | 'jobwardShowPause' | 'jobwardNotify' | `jobwardAwait${string}`;

/** The activities of one worker, and the pollers behind them. */
export class Service {
  readonly #metrics = new Metrics();
  readonly #slots = new Slots();
  readonly #longWaits = new LongWaits();
  readonly #endWaits = new EndWaits();
  readonly #attributes = new RegisteredAttributes();
  readonly #readyWaits = new ReadyWaits();
  readonly #folding = new Folding();
  readonly #notifier: Notifier;
  readonly #clusters: Clusters;
  readonly #pollers = new Map<Cluster, Poller>();
  readonly #answerers = new Map<string, Ask>();

  constructor(options: ClustersOptions, internals: Omit<ClustersInternals, 'observe'> = {}) {
    this.#clusters = new Clusters(options, { ...internals, observe: (cluster) => this.#metrics.calls(cluster) });
    this.#notifier = new Notifier(options.notify);
  }

  get activities(): JobwardActivities {
    const [clusters, waits] = [this.#clusters, this.#longWaits];
    // A client waits for the first six, so bad input fails them at once. So does a lost definition, since the `run` that
    // rebuilds it waits behind them. Any other error is retried until it passes.
    const short: Omit<JobwardActivities, LongActivity> = {
      jobwardOpen: refusing((request) =>
        open(clusters, namespace(), request).finally(() => noteOpened(clusters, namespace(), request)),
      ),
      jobwardUpload: refusing((request) =>
        upload(clusters, request).finally(() => noteUploaded(clusters, namespace(), request)),
      ),
      jobwardAnswer: refusing((question) => this.#answer(question)),
      jobwardSelect: refusing(async ({ campaign, command, id }) =>
        select(await clusters.campaign(campaign), await this.#view(campaign), command, id),
      ),
      jobwardMend: refusing(async (ref) => mend(await clusters.campaign(ref), await this.#stored(ref), ref.definition)),
      jobwardBacklog: refusing(async (ref) => backlog(await clusters.campaign(ref))),

      jobwardPublish: ({ campaign, standing }) => this.#publish(campaign, standing),
      jobwardOutcome: async (ref) => (await jobRecords(await this.#view(ref), [0]))[0] as JobRecord,
      jobwardLoad: async (request) => compact(await load(await clusters.campaign(request.campaign), request)),
      jobwardRecord: async (sent) => {
        const request = expand(sent);
        const campaign = await clusters.campaign(request.campaign);
        const shared = await record(campaign, request);
        this.#readyWaits.noteRecorded(campaign, request.entries);
        this.#folding.noteRecorded(campaign, request.entries);
        this.#endWaits.noteWritten(nameInPath(request.campaign.path));
        this.#metrics.recorded(request.campaign.cluster, request.entries);
        await logVerdicts(request.campaign, campaign, request.entries).catch(logFailure('verdicts cannot be logged'));
        return shared;
      },
      jobwardSubmit: async ({ campaign: ref, lane, sendings }) => {
        const context = Context.current();
        const campaign = await clusters.campaign(ref);
        const results = await submit(campaign, sendings, {
          lane,
          watched: () => this.#poller(campaign.cluster).watchedIds(),
          confirmAwaited: () => confirmAwaited(context),
        });
        logSubmissions(ref, sendings, results);
        return results;
      },
      jobwardLook: async ({ campaign, targets }) => look(await clusters.campaign(campaign), targets),
      jobwardStop: async ({ campaign, targets }) => stop(await clusters.campaign(campaign), targets),
      jobwardResize: async ({ campaign, targets }) => resize(await clusters.campaign(campaign), targets),
      jobwardCheck: async ({ campaign, targets }) => check(await clusters.campaign(campaign), targets),
      jobwardCollect: async ({ campaign, targets }) => collect(await clusters.campaign(campaign), targets),
      jobwardSweep: async (ref) => sweep(await clusters.campaign(ref)),
    };
    const shared = Object.entries(short).map(([name, activity]) => [name, this.#slots.share(activity)]);
    return {
      ...(Object.fromEntries(shared) as typeof short),
      // These may last for days, so they never hold a slot, nor delay the worker's shutdown.
      jobwardWatch: async (request) => {
        const campaign = await clusters.campaign(request.campaign);
        if (Context.current().info.attempt > 1) logTakeover(request);
        this.#poller(campaign.cluster).add(campaign, request, completeLater(Context.current()));
        throw new CompleteAsyncError();
      },
      jobwardAwaitReady: async (request) => {
        this.#readyWaits.add(await clusters.campaign(request.campaign), request, Context.current());
        throw new CompleteAsyncError();
      },
      jobwardAwaitLane: waits.activity(async (workflowId: string, signal) => {
        await awaitWorkflow({ workflowId }, signal);
      }),
      jobwardAwaitCaller: waits.activity(awaitWorkflow),
      jobwardAwaitEnds: waits.activity((request, signal) =>
        this.#endWaits.wait(clusters, namespace(), expand(request), signal).catch(refuse),
      ),
      jobwardSend: waits.activity((request, signal) => send(request, signal).catch(refuse)),
      jobwardNotify: waits.activity(async (ref, signal) =>
        this.#notifier.send(await clusters.campaign(ref), await this.#stored(ref), signal),
      ),
      jobwardAwaitEvents: waits.activity(async (ref, signal) =>
        this.#notifier.watch(await clusters.campaign(ref), await this.#stored(ref), signal),
      ),
      jobwardShowPause: waits.activity((ref, signal) => this.#metrics.showPause(ref, signal)),
    };
  }

  /** Leaves every job as it is, for the next worker. */
  async close(): Promise<void> {
    await Promise.all(
      [this.#slots, this.#longWaits, this.#readyWaits, ...this.#pollers.values()].map((part) => part.close()),
    );
    this.#folding.close();
    this.#pollers.clear();
    this.#answerers.clear();
    await this.#clusters.close();
  }

  #poller(cluster: Cluster): Poller {
    const poller =
      this.#pollers.get(cluster) ??
      new Poller(cluster, {
        polled: (counts) => this.#metrics.polled(cluster.name, counts),
        troubled: (text) => Runtime.instance().logger.warn(`${cluster.name}: ${text}`, { cluster: cluster.name }),
        recovered: () => Runtime.instance().logger.info('the cluster answers again', { cluster: cluster.name }),
      });
    this.#pollers.set(cluster, poller);
    return poller;
  }

  async #publish(ref: CampaignRef, status: CampaignStatus): Promise<Published> {
    const stored = await this.#stored(ref);
    const { directory } = this.#clusters.get(ref.cluster);
    const before = await readCampaignStatus(stored);
    // Otherwise a `retry` would leave a campaign that was cancelled waiting for jobs that nobody adds.
    if (status.state === 'cancelled') await close(directory, stored);
    const result = await publish(stored, status);
    if (isCall(ref.path)) await markCall(directory, namespace(), result.name, isLive(result.state));
    this.#endWaits.noteWritten(result.name);
    if (result.state !== 'paused') this.#metrics.unpaused(ref);
    logStatus(ref, before, result);
    // A campaign whose definition is lost is still published, and has no settings to go by until that is rebuilt.
    const campaign = await this.#clusters.campaign(ref).catch((error: unknown) => {
      if (!(error instanceof LostDefinition)) throw error;
    });
    if (campaign && result.state !== 'running') await dismissPilots(campaign, !isLive(result.state));
    if (campaign && !isLive(result.state)) await this.#folding.noteEnded(campaign);
    const notifications = campaign ? await this.#notifier.note(campaign, stored) : undefined;
    return { ...result, notifications, searchAttributes: await this.#attributes.in(namespace()) };
  }

  async #answer(request: unknown): Promise<unknown> {
    const question = validated(questionSchema, request);
    if (question.kind === 'cluster') return examine(this.#clusters, question.cluster);
    if (question.kind === 'clean' || question.kind === 'forget')
      return tidy(this.#clusters, namespace(), question as Question<'clean' | 'forget'>);
    if (question.kind === 'preview') {
      const found = await preview(
        this.#clusters,
        namespace(),
        question.name,
        (await readGiven(this.#clusters, question)).given,
      );
      return found && compact(found);
    }
    const ask = this.#answerers.get(namespace()) ?? answerer(this.#clusters.directories, namespace());
    this.#answerers.set(namespace(), ask);
    return ask(question);
  }

  async #view(ref: CampaignRef): Promise<View> {
    return View.of(await this.#stored(ref));
  }

  /** If the campaign's header is lost, the workflow's reference to it has all that is needed. */
  async #stored({ cluster, path, instance, definition }: CampaignRef): Promise<Stored> {
    const spare = { format: storeFormat, name: nameInPath(path), instance, cluster, definition };
    return (await openStored(this.#clusters.get(cluster).directory, path, spare)) as Stored;
  }
}

function namespace(): string {
  return Context.current().info.namespace;
}

/** For `catch`: turns an activity's bad input into a failure that Temporal does not retry. */
function refuse(error: unknown): never {
  if (!(error instanceof InputError)) throw error;
  throw ApplicationFailure.nonRetryable(error.message, inputFailureType, ...error.problems);
}

function refusing<Request, Result>(
  activity: (request: Request) => Promise<Result>,
): (request: Request) => Promise<Result> {
  return (request) => activity(request).catch(refuse);
}
