// The watcher is the process that holds the lock of a state directory, and runs the embedded server and the worker.
import { appendFileSync, existsSync, statSync, truncateSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { workerConverter } from '../../client/seal.js';
import {
  chooseDatabase,
  moveToLocalDisk,
  setAsideIfOtherVersion,
  updateDatabaseRecord,
} from '../../embedded/database-location.js';
import { CannotLock, isDamaged, serverLog } from '../../embedded/database.js';
import { findTemporal } from '../../embedded/find-temporal.js';
import { checkRoom, limitThatExplains, serverThreads, workerThreads } from '../../embedded/limits.js';
import type { HeldLock } from '../../embedded/lock.js';
import { backoff, poll } from '../../hosts/poll.js';
import { type Server, startServer } from '../../embedded/server.js';
import type { StateDirectory } from '../../embedded/state-directory.js';
import { InputError, messageOf } from '../../model/errors.js';
import { exitStatus } from '../output/exit-status.js';
import { say, sayIfSlow } from '../output/terminal.js';
import { isServerUnavailable } from './connection.js';
import { type Context, movedProjectPath } from './context.js';
import { databaseKey, prepareKey } from './database-key.js';

export interface Watcher {
  address: string;
  key: Uint8Array;
  /**
   * Resolves if the project is moved, its database or key is lost, or the worker has lost the server. Closing this
   * watcher and starting another mends each of those.
   */
  needsRestart: Promise<void>;
  serverPid: () => number | undefined;
  close: () => Promise<void>;
}

const maxLogBytes = 2 ** 20;
const checkStateMs = 3000;
/** If a server stops after running this long, the count of its stops in a row begins again. */
const stableAfterMs = 60_000;
const maxTimeouts = 20;
/** Each start takes seconds of CPU time, so starting again at once would keep a busy machine busy. */
const restartDelayMs = backoff(500, 2, 30_000);
const slowStartNotice = 'Waiting for the embedded Temporal server to start. This machine or its storage may be busy.';
/** A process may become the watcher several times, but can install the SDK's runtime only once. */
let hasRuntime = false;

/**
 * Starts the server and the worker in this process, which must hold the lock. Closing the watcher releases the lock.
 */
export async function startWatcher(context: Context, state: StateDirectory, lock: HeldLock): Promise<Watcher> {
  const { namespace } = state;
  let server: Server | undefined;
  let closing = false;
  const exitWithError = async (why: string): Promise<never> => {
    closing = true;
    say(`${why} Its jobs are left as they are.`);
    await server?.stop();
    process.exit(exitStatus.badInput);
  };
  try {
    checkRoom(workerThreads + serverThreads);
    let databaseFile = await chooseDatabase(state);
    const key = await prepareKey(state, databaseFile);
    const dataConverter = workerConverter(key);
    const executable = await findTemporal({ configured: context.site.temporal, log: say });
    const options = {
      executable,
      namespace,
      log: say,
      stateDirectory: state.directory,
      onNewDatabase: () => updateDatabaseRecord(state, { incomplete: true }),
      // Loading blocks this thread for over half a second, so it is left until the server can start meanwhile. The
      // `await` below reports a failure.
      onLaunch: () => void loadWorker().catch(() => {}),
    };
    const launchServer = (port?: number): Promise<Server> =>
      retryStart(
        3,
        () => startServer({ ...options, databaseFile, port }),
        (error) => !closing && !(error instanceof CannotLock),
      );
    const launchWhereLocksWork = (): Promise<Server> =>
      launchServer().catch(async (error: unknown) => {
        if (!(error instanceof CannotLock)) throw error;
        databaseFile = await moveToLocalDisk(state, databaseFile, say);
        return launchWhereLocksWork();
      });
    const firstLaunch = async (): Promise<Server> => {
      await setAsideIfOtherVersion(state, databaseFile, executable, say);
      return launchWhereLocksWork();
    };
    server = await sayIfSlow(firstLaunch(), slowStartNotice);
    const { address } = server;
    const [{ NativeConnection }, { createWorker, installRuntime }] = await loadWorker();
    await lock.publish(address);
    const lostLockMessage = (): string =>
      existsSync(state.directory)
        ? `Another process has taken over ${state.directory}, or its lock was deleted. Run the command again.`
        : `${state.directory} has been deleted or moved. If it was moved, run the command again in its new place.`;
    void lock.lost.then(() => closing || movedProjectPath() || exitWithError(lostLockMessage()));
    const stateIsLost = async (): Promise<void> => {
      const check = async (): Promise<boolean> =>
        closing || movedProjectPath() !== undefined || !(await isDatabaseUsable(state, databaseFile, key));
      await poll(check, { delayMs: checkStateMs, waitFirst: true, ref: false });
    };

    /**
     * Restarts the server whenever it stops. It keeps its port, so that the worker and every client reconnect by
     * themselves.
     */
    const keepServerUp = async (): Promise<void> => {
      for (let stops = 1; ; stops++) {
        const started = performance.now();
        await server?.exited;
        if (closing || movedProjectPath()) return;
        if (performance.now() - started > stableAfterMs) stops = 1;
        if (stops === 1) say('The embedded Temporal server stopped, and is being started again.');
        if (stops === 2)
          say(`Waiting for the embedded Temporal server, which keeps stopping. Its log is ${serverLog(databaseFile)}.`);
        if (stops > 2) await sleep(restartDelayMs(stops - 2));
        if (closing) return;
        server = await launchServer(Number(address.split(':')[1]));
        if (closing) await server.stop();
        else if (server.address !== address) throw new Error('its port was taken');
      }
    };
    keepServerUp().catch((error: unknown) =>
      exitWithError(`The embedded Temporal server could not be restarted: ${messageOf(error)}. Run the command again.`),
    );

    // The path is relative, so that it follows the project if that is moved.
    if (!hasRuntime)
      installRuntime('WARN', (line) => appendToLog('.jobward/worker.log', line), { shutdownSignals: [] });
    hasRuntime = true;
    const worker = await retryStart(
      30,
      async () =>
        createWorker(context, { namespace, dataConverter, connection: await NativeConnection.connect({ address }) }),
      (error) => !(error instanceof InputError) && !limitThatExplains(messageOf(error)),
    );
    const running = worker.run().catch((error: unknown) => {
      // While the watcher closes, the worker fails only because it is being stopped.
      if (closing) return undefined;
      if (!isServerUnavailable(error)) return exitWithError(`The worker failed: ${messageOf(error)}.`);
      return say(`Waiting, and trying again: ${messageOf(error)}`);
    });
    const close = async (): Promise<void> => {
      closing = true;
      if (worker.getState() === 'RUNNING') worker.shutdown();
      await running;
      await server?.stop();
      await lock.release();
    };
    return { address, key, needsRestart: Promise.race([stateIsLost(), running]), serverPid: () => server?.pid, close };
  } catch (error) {
    closing = true;
    await server?.stop();
    await lock.release();
    throw error;
  }
}

function loadWorker(): Promise<[typeof import('@temporalio/worker'), typeof import('./worker.js')]> {
  return Promise.all([import('@temporalio/worker'), import('./worker.js')]);
}

async function isDatabaseUsable(state: StateDirectory, database: string, key: Uint8Array): Promise<boolean> {
  // A deleted state directory is reported through `lock.lost`, and a restart would wrongly create it again.
  if (!existsSync(state.directory)) return true;
  const stored = await databaseKey(state);
  const hasKey = stored !== undefined && Buffer.compare(stored, key) === 0;
  return hasKey && existsSync(database) && !(await isDamaged(database));
}

/**
 * Retries the start of the server or the worker, since the server may be killed during either. It gives up after
 * `maxFailures` failures. Timeouts mean an overloaded machine, so they are counted apart and lengthen the delay.
 */
function retryStart<T>(
  maxFailures: number,
  start: () => Promise<T>,
  isRetryable: (error: unknown) => boolean,
): Promise<T> {
  let failures = 0;
  let timeouts = 0;
  const noteFailure = (error: unknown): undefined => {
    // The SDK's native code and the server's log give only text: gRPC's and Go's "deadline exceeded", or "timed out".
    // A timeout in other words is still retried, as a failure.
    const isTimeout = /deadline exceeded|timed out/i.test(messageOf(error));
    if (!isRetryable(error) || (isTimeout ? ++timeouts === maxTimeouts : ++failures === maxFailures)) throw error;
    if (failures + timeouts === 1) say(`Waiting, and trying again: ${messageOf(error).split('\n', 1)[0]}`);
    return undefined;
  };
  return poll(() => start().catch(noteFailure), { delayMs: () => restartDelayMs(timeouts) });
}

function appendToLog(file: string, line: string): void {
  try {
    appendFileSync(file, `${line}\n`, { mode: 0o600 });
    if (statSync(file).size > maxLogBytes) truncateSync(file);
  } catch {
    // The line is dropped, since a logger that throws would stop the worker. The usual cause is a full disk, which the
    // activities meet too and report to the user.
  }
}
