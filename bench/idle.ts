// `jobward run` has 10,000 jobs queued on a real Slurm, with the default polling, and nothing changes.
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { project } from '../test/support/cli.js';
import { show, usageOf } from './support/measure.js';
import { withSlurm } from './support/slurm.js';

// Polling has backed off fully by then.
const [settleSeconds, seconds] = [180, 180];
const resources = { walltime: '1m', extra: ['--begin=now+1days'] };
const campaign = { cluster: 'slurm', command: 'true', range: '1-10000', maxQueued: 10_000, resources };

async function eventsOf(user): Promise<number> {
  const lock = readdirSync(`${user.directory}/.jobward`).find((name) => /^lock\.\d+$/.test(name));
  const { address } = JSON.parse(user.read(`.jobward/${lock}`));
  const { namespace } = JSON.parse(user.read('.jobward/state.json'));
  const client = new Client({ connection: await Connection.connect({ address }), namespace });
  let events = 0;
  for await (const { workflowId, runId } of client.workflow.list()) {
    events += (await client.workflow.getHandle(workflowId, runId).describe()).historyLength;
  }
  await client.connection.close();
  return events;
}

await withSlurm(async (env) => {
  const user = project({ 'idle.yaml': campaign }, env);
  try {
    const { child, done } = user.start('run', 'idle.yaml');
    await sleep(1000 * settleSeconds);
    const { queued } = (await user.json('status')).counts;
    if (queued !== 10_000) throw new Error(`only ${queued} jobs are queued`);
    const server = readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, 'utf8').split(' ').map(Number)[0];

    const events = await eventsOf(user);
    const before = [child.pid, server].map(usageOf);
    await sleep(1000 * seconds);
    const after = [child.pid, server].map(usageOf);
    const percent = (at: number, key = 'cpu') => ((100 * (after[at][key] - before[at][key])) / seconds).toFixed(2);
    show(`history events added in ${seconds} s, to ${events}`, (await eventsOf(user)) - events);
    show('CPU of the command with its worker, and of the server', `${percent(0)}% + ${percent(1)}% of a core`);
    show('CPU of squeue', `${percent(0, 'childrenCpu')}% of a core`);
    show('memory of the command and the server', `${after[0].rss} + ${after[1].rss} MB`);
    child.kill();
    await done;
  } finally {
    user.remove();
  }
});
