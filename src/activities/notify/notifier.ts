// `notify`: notes a campaign's events in its files, and sends them. None of this is on the way of any job.
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Campaign } from '../../clusters/cluster.js';
import type { Notify } from '../../model/notify.js';
import type { Summary } from '../../model/records.js';
import { isLive, publicationIntervalMs } from '../../policy/campaign-control.js';
import { eventsAt, needsWatching, notifyOf } from '../../policy/events.js';
import type { Published } from '../../protocol/activities.js';
import { hashOf } from '../../store/definition.js';
import { isCall } from '../../store/layout.js';
import { writeUndelivered } from '../../store/live.js';
import type { Stored } from '../../store/names.js';
import {
  addNotifications,
  dueNotifications,
  type Notification,
  updateNotification,
} from '../../store/notifications.js';
import { summaryOf } from '../../store/summary.js';
import { View } from '../../store/view.js';
import { logFailure } from '../log.js';
import { callHook } from './hooks.js';

/** The waits between a hook's tries. A campaign's end waits for them, so they are few. */
const retryDelaysMs = [1000, 3000, 9000];
const hooks = ['command', 'url'] as const;

export class Notifier {
  /** One campaign's events go out in turn, so that this worker never sends one twice at once. */
  readonly #turns = new LRUCache<string, LimitFunction>({ max: 1000 });

  constructor(private readonly site: Notify | undefined) {}

  /** Stores the events that the campaign's summary shows, and says what its workflow has to ask for. */
  async note(campaign: Campaign, stored: Stored): Promise<Published['notifications']> {
    const notify = this.#notifyOf(campaign, stored);
    if (!notify) return undefined;
    const view = await View.of(stored);
    const summary = await summaryOf(view);
    const revisions = view.states.revisions.reduce((sum, revision) => sum + revision, 0);
    // A hook that fails is no event itself, or it would be called again to be told so.
    const troubles = { ...summary, attention: summary.attention.filter((line) => !view.undelivered.includes(line)) };
    const events = eventsAt({
      summary: troubles,
      epoch: view.status?.epoch ?? 0,
      definition: stored.header.definition,
      revisions,
    }).filter(({ event }) => notify.on.includes(event));
    await addNotifications(stored, toNotifications(events, summary, campaign.instance, notify));
    return {
      due: (await dueNotifications(stored)).length > 0,
      watch: isLive(summary.state) && needsWatching(notify.on),
    };
  }

  /** Sends what is due, until each has been delivered or given up. */
  send(campaign: Campaign, stored: Stored, signal: AbortSignal): Promise<void> {
    const notify = this.#notifyOf(campaign, stored);
    const inTurn = this.#turns.get(campaign.root) ?? pLimit(1);
    this.#turns.set(campaign.root, inTurn);
    return inTurn(async () => {
      const due = await dueNotifications(stored);
      // A hook that hangs does not keep the other waiting.
      await Promise.all(
        hooks.map(async (hook) => {
          for (const notification of due.filter((it) => it.hook === hook))
            await deliver(campaign, notify?.[hook], notification, signal);
        }),
      );
    });
  }

  /** Looks for events and sends them until `signal`, or until the campaign has ended. */
  async watch(campaign: Campaign, stored: Stored, signal: AbortSignal): Promise<void> {
    const everyMs = Math.max(
      2000 * campaign.cluster.settings.poll.minSeconds,
      publicationIntervalMs(campaign.definition) / 5,
    );
    for (;;) {
      await sleep(everyMs, undefined, { signal });
      const found = await this.note(campaign, stored);
      if (found?.due) await this.send(campaign, stored, signal);
      if (!found?.watch) return;
    }
  }

  /** The site's hook is for people's campaigns. A workflow may make thousands of unnamed calls, and hears of each itself. */
  #notifyOf({ definition }: Campaign, { path }: Stored): ReturnType<typeof notifyOf> {
    return notifyOf(isCall(path) ? undefined : this.site, definition.settings.notify);
  }
}

function toNotifications(
  events: ReturnType<typeof eventsAt>,
  summary: Summary,
  instance: string,
  notify: Notify,
): Notification[] {
  return events.flatMap(({ event, occasion }, at) => {
    const id = `${instance}-${event}-${hashOf(occasion).slice(0, 10)}`;
    return hooks.flatMap((hook): Notification | [] => {
      const target = notify[hook];
      if (target === undefined) return [];
      // The name has the hook's hash, so that one which has been mended gets the news that it missed.
      const file = `${id}-${hashOf(target).slice(0, 8)}.json`;
      return { file, version: 1, message: { id, event, summary }, hook, at: Date.now() + at, failures: 0 };
    });
  });
}

/** `target` is undefined if the hook has been taken out of the campaign since. */
async function deliver(
  campaign: Campaign,
  target: string | undefined,
  notification: Notification,
  signal: AbortSignal,
): Promise<void> {
  if (target === undefined) return updateNotification(campaign, { ...notification, outcome: 'given up' });
  const { hook, message } = notification;
  for (let { failures } = notification; ; failures++) {
    signal.throwIfAborted();
    const failure = await callHook(campaign, target, notification);
    // A worker that is closing kills the hook, which is no fault of the hook's.
    if (failure !== undefined) signal.throwIfAborted();
    const delayMs = retryDelaysMs[failures];
    if (failure === undefined || delayMs === undefined) {
      const complaint =
        failure && `notify.${hook} was not told of "${message.event}" in ${failures + 1} tries: ${failure}`;
      if (complaint) logFailure(campaign.name)(complaint);
      await writeUndelivered(campaign, hook, complaint).catch(logFailure('how a hook did cannot be shown'));
      return save(campaign, { ...notification, failures, outcome: failure ? 'given up' : 'delivered' });
    }
    await save(campaign, { ...notification, failures: failures + 1 });
    await sleep(delayMs, undefined, { signal });
  }
}

/** A failure here must not fail the activity, whose retries would call the hook without end while a disk is full. */
async function save(campaign: Campaign, notification: Notification): Promise<void> {
  await updateNotification(campaign, notification).catch(logFailure('that a hook was called cannot be recorded'));
}
