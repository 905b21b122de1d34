import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync } from 'node:fs';
import { mkdtemp, rename, rm } from 'node:fs/promises';
import { request } from 'node:http';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { readOne, writeOne } from '../hosts/local-files.js';
import { inputError } from '../model/errors.js';
import { printable } from '../model/format.js';
import { CannotLock, isDamaged, saysCannotLock, serverLog, setAside } from './database.js';
import { limitThatExplains } from './limits.js';
import { poll } from '../hosts/poll.js';
import { recordServer } from './server-record.js';
import { dynamicConfig, retention, serverEnvironment } from './server-settings.js';

export interface ServerOptions {
  executable: string;
  /** The default is a temporary database, which is deleted when the server ends. */
  databaseFile?: string;
  /** Where `server.json` is written (see server-record.ts). The default is the database's directory. */
  stateDirectory?: string;
  /** Called before a new database is made. */
  onNewDatabase?: () => Promise<void>;
  /** Called once the server's process is on its way, well before it answers. */
  onLaunch?: () => void;
  /** A namespace to create, besides `default`. */
  namespace?: string;
  /** The gRPC port to try first. If it is taken, any free port is used. */
  port?: number;
  /** Values of Temporal's dynamic configuration, in place of ours. */
  settings?: typeof dynamicConfig;
  /** Called with a notice for the user if the database is damaged and has to be set aside. */
  log?: (message: string) => void;
}

export interface Server {
  address: string;
  pid: number;
  /** Resolves when the server has ended, for any reason. */
  exited: Promise<void>;
  stop(): Promise<void>;
}

const loopback = '127.0.0.1';
const maxLaunches = 5;
/**
 * How long a server may take to start. It is generous, since on a busy machine starting over would only take longer.
 */
const startSeconds = 600;

/**
 * The shell script that starts the server. It waits for a line on stdin, which comes once its pid is recorded, and then
 * execs the server. A background shell goes on reading stdin and kills the process group at its end. The kernel closes
 * that pipe however this process dies, so the server never outlives it.
 */
const dieWithParent = `read -r _ || exit
exec 3<&0 </dev/null
{ read -r _ <&3; kill -s KILL 0; } >/dev/null &
exec "$@" 3<&-`;

/** Starts Temporal's development server on loopback. It lives no longer than this process. */
export async function startServer(options: ServerOptions): Promise<Server> {
  if (options.databaseFile !== undefined) return startOn(resolve(options.databaseFile), options);
  const directory = await mkdtemp(join(tmpdir(), 'jobward-server-'));
  const cleanUp = (): Promise<void> => rm(directory, { recursive: true, force: true });
  try {
    const server = await startOn(join(directory, 'temporal.db'), options);
    const exited = server.exited.then(cleanUp);
    return { ...server, exited, stop: () => server.stop().then(() => exited) };
  } catch (error) {
    await cleanUp();
    throw error;
  }
}

async function startOn(database: string, options: ServerOptions): Promise<Server> {
  const logFile = serverLog(database);
  // Temporal takes any existing file for a whole database, even one whose creation was cut short. This marker exists
  // until creation has finished, and a database that is found beside it is deleted.
  const unfinished = `${database}.unfinished`;

  for (let launch = 1; ; launch++) {
    const notice = (await isDamaged(database)) && (await setAside(database, 'is damaged'));
    if (notice) options.log?.(notice);
    if (!existsSync(database))
      await writeOne({ path: unfinished, text: '', mode: 'replace', durable: true, within: dirname(database) });
    const isNew = existsSync(unfinished);
    if (isNew) await options.onNewDatabase?.();
    if (isNew) for (const file of [`${database}-journal`, database]) await rm(file, { force: true });
    if (existsSync(logFile)) await rename(logFile, `${logFile}.previous`);
    const ports = await freePorts(launch === 1 ? options.port : undefined);
    const server = await launchOnce(database, logFile, ports, options);
    if (server) {
      try {
        // The result is ignored: a server that refuses the shorter retention keeps histories for a day, which does no
        // harm.
        const config = { workflowExecutionRetentionTtl: retention };
        if (isNew) await callApi(ports.http, `${namespacePath(options)}/update`, { config });
        await rm(unfinished, { force: true });
        return server;
      } catch (error) {
        await server.stop();
        throw error;
      }
    }
    const log = await readOne({ path: logFile, tail: 65_536 });
    const text = log.status === 'read' ? log.text : '';
    // Another process may take a port between `freePorts` and the launch. Go logs EADDRINUSE in these words.
    const isPortTaken = /address already in use/i.test(text);
    if (launch < maxLaunches && (isPortTaken || (!isNew && (await isDamaged(database))))) continue;
    const lastLines = printable(text.trim().slice(-1500)) || `It said nothing, or took over ${startSeconds} seconds.`;
    const failure = inputError(
      options.executable,
      `Temporal's server did not start. Its log is ${logFile}.\n${lastLines}`,
    );
    throw saysCannotLock(text) ? new CannotLock(failure.problems) : (limitThatExplains(text) ?? failure);
  }
}

interface Ports {
  grpc: number;
  http: number;
}

/** Starts the server and waits until it answers. Returns undefined if it exits or hangs first. */
async function launchOnce(
  database: string,
  logFile: string,
  ports: Ports,
  options: ServerOptions,
): Promise<Server | undefined> {
  const program = options.executable.includes('/') ? resolve(options.executable) : options.executable;
  const log = openSync(logFile, 'a', 0o600);
  const child = spawn('/bin/sh', ['-c', dieWithParent, 'jobward', program, ...argumentsFor(database, ports, options)], {
    cwd: dirname(database),
    env: serverEnvironment(),
    // In a process group of its own, the server does not get the terminal's Ctrl-C.
    detached: true,
    stdio: ['pipe', log, log],
  });
  closeSync(log);
  await once(child, 'spawn');
  const { pid, stdin } = child;
  if (pid === undefined || !stdin) return undefined;

  const exited = once(child, 'exit').then(() => {});
  // A graceful stop takes over a second and saves nothing: all that was acknowledged is in the database already.
  const stop = (): Promise<void> => {
    child.kill('SIGKILL');
    return exited;
  };
  let ready = false;
  try {
    await recordServer(options.stateDirectory ?? dirname(database), pid);
    // The write fails only if the shell has died, and `startOn` reports that with the log.
    stdin.on('error', () => {}).write('\n');
    options.onLaunch?.();
    // The API is polled because the server answers a second before it prints that it is ready.
    const hasExited = (): boolean => child.exitCode !== null || child.signalCode !== null;
    const began = performance.now();
    await poll(async () => hasExited() || (ready = await callApi(ports.http, namespacePath(options))), {
      // A server that is slow to start is short of CPU time, and frequent requests would take more from it.
      delayMs: () => (performance.now() - began < 5000 ? 20 : 500),
      waitFirst: true,
      timeoutMs: startSeconds * 1000,
    });
  } finally {
    if (!ready) await stop();
  }
  return ready ? { address: `${loopback}:${ports.grpc}`, pid, exited, stop } : undefined;
}

function argumentsFor(database: string, ports: Ports, options: ServerOptions): string[] {
  return [
    ['server', 'start-dev', '--headless', '--log-level', 'error'],
    ['--ip', loopback, '--port', `${ports.grpc}`, '--http-port', `${ports.http}`],
    // Only the file's name is passed. The server would parse a path as a URL, and record it in a database that may be
    // moved.
    ['--db-filename', basename(database)],
    ['--namespace', options.namespace ?? 'default'],
    options.databaseFile === undefined ? ['--sqlite-pragma', 'synchronous=off'] : [],
    ...Object.entries({ ...dynamicConfig, ...options.settings }).map(([key, value]) => [
      '--dynamic-config-value',
      `${key}=${JSON.stringify(value)}`,
    ]),
  ].flat();
}

async function freePorts(preferred = 0): Promise<Ports> {
  const listen = async (port: number) => {
    const listener = createServer((socket) => socket.destroy()).listen(port, loopback);
    await once(listener, 'listening');
    return listener;
  };
  // If the preferred port cannot be had, any will do. A failure that has another cause recurs, and is thrown.
  const grpc = await listen(preferred).catch(() => listen(0));
  const http = await listen(0);
  const ports = { grpc: (grpc.address() as AddressInfo).port, http: (http.address() as AddressInfo).port };
  await Promise.all([grpc, http].map((listener) => once(listener.close(), 'close')));
  return ports;
}

/** Whether a request to the server's HTTP API succeeded. HTTP is used because the gRPC client is slow to load. */
function callApi(port: number, path: string, body?: object): Promise<boolean> {
  const method = body ? 'POST' : 'GET';
  return new Promise((done) => {
    request({ host: loopback, port, path, method, agent: false, signal: AbortSignal.timeout(10_000) })
      .on('response', (response) => done(response.resume().statusCode === 200))
      .on('error', () => done(false))
      .end(body && JSON.stringify(body));
  });
}

function namespacePath({ namespace = 'default' }: ServerOptions): string {
  return `/api/v1/namespaces/${encodeURIComponent(namespace)}`;
}
