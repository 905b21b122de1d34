import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, test } from 'vitest';
import { causesOf, gate, patiently, recordsOf, startSimulation } from '../support/simulation.js';

let simulation;
beforeAll(async () => void (simulation = await startSimulation({ 'limit.historyCount.suggestContinueAsNew': 400 })));
afterAll(() => simulation.stop());

const samples = (...ids) => ids.map((id) => ({ id, vars: { patient: id[0] } }));
const steps = {
  index: { per: 'all', command: 'index' },
  align: { after: 'index', command: 'align' },
  pair: { per: ['patient'], after: 'align', command: 'pair' },
  merge: { per: 'all', after: 'pair', command: 'merge' },
};
const pipeline = { jobs: samples('p1', 'p2', 'q1'), steps };
const changing = (name, keys) => ({ ...pipeline, steps: { ...steps, [name]: { ...steps[name], ...keys } } });

const newRuns = (cluster) =>
  cluster.runs
    .splice(0)
    .map(({ job }) => job)
    .sort();
const afterOf = ({ env }) => readFileSync(env.JOBWARD_AFTER, 'utf8');
const statesOf = (jobs) => Object.fromEntries(Object.values(jobs).map(({ id, state }) => [id, state]));
const stateOf = (handle, id) => async () => (await handle.job(id)).state;

describe.concurrent('steps', () => {
  test('give each job its group, the ids before it and its own request', async ({ expect }) => {
    const { run, runsOf } = await simulation.world();
    const { summary, jobs } = await run({
      ...changing('align', { resources: { memory: '8G' } }),
      resources: { walltime: '2h' },
    });
    expect(Object.keys(jobs).sort()).toEqual([
      'align/p1',
      'align/p2',
      'align/q1',
      'index',
      'merge',
      'pair/p',
      'pair/q',
    ]);
    expect(summary.steps).toMatchObject({ index: { succeeded: 1 }, align: { succeeded: 3 }, pair: { succeeded: 2 } });
    expect(['index', 'align/p2', 'pair/p', 'merge'].map((id) => afterOf(runsOf(id)[0]))).toEqual([
      '',
      'index\n',
      'align/p1\nalign/p2\n',
      'pair/p\npair/q\n',
    ]);
    expect(runsOf('pair/q')[0]).toMatchObject({ command: 'pair', env: { patient: 'q' }, memoryBytes: undefined });
    expect(runsOf('align/q1')[0]).toMatchObject({ walltimeSeconds: 7200, memoryBytes: 8 * 2 ** 30 });
    expect(jobs['pair/p'].step).toBe('pair');
  });

  test('have no barrier between them, and wait for late output', async ({ expect }) => {
    const late = gate();
    const { start, runsOf } = await simulation.world({ script: ({ job }) => (job === 'align/p2' ? { late } : {}) });
    const handle = await start(pipeline);
    await expect.poll(stateOf(handle, 'pair/q'), patiently).toBe('succeeded');
    await expect.poll(stateOf(handle, 'align/p2'), patiently).toBe('verifying');
    expect([runsOf('pair/p'), (await handle.job('pair/p')).note]).toEqual([[], 'waiting for earlier steps']);
    late.open();
    expect((await handle.result()).counts.succeeded).toBe(7);
  });

  test('learn their sizes apart', { tags: ['long'] }, async ({ expect }) => {
    const script = ({ job }) => ({ memory: job.startsWith('big') ? '3G' : '100M' });
    const { run, cluster } = await simulation.world({ script });
    const both = { big: { command: 'a' }, small: { after: 'big', command: 'b' } };
    const { summary } = await run({ range: '1-40', maxQueued: 10, resources: { memory: '1G' }, steps: both });
    const asked = (step) =>
      cluster.runs.filter(({ job }) => job.startsWith(step)).map(({ memoryBytes }) => memoryBytes / 2 ** 30);
    expect(summary.counts.succeeded).toBe(80);
    expect(asked('big').filter((gibibytes) => gibibytes === 1).length).toBeLessThan(40);
    expect(new Set(asked('small'))).toEqual(new Set([1]));
  });

  test(
    'share arrays and maxQueued across lanes, through a new worker and a terminated lane',
    { tags: ['long'] },
    async ({ expect }) => {
      const [started, early] = [new Set(), []];
      let mostLive = 0;
      const world = await simulation.world({
        script(attempt) {
          mostLive = Math.max(mostLive, world.cluster.live);
          early.push(
            ...afterOf(attempt)
              .split('\n')
              .filter((id) => id && !started.has(id)),
          );
          started.add(attempt.job);
        },
      });
      const chain = {
        a: { command: 'a' },
        b: { after: 'a', command: 'b' },
        all: { per: 'all', after: 'b', command: 'c' },
      };
      const handle = await world.start({ range: '1-700', maxQueued: 600, steps: chain });
      await expect.poll(() => started.size, { ...patiently, interval: 20 }).toBeGreaterThan(0);
      await world.stopWorker();
      await simulation.client.workflow.getHandle(`jobward/${handle.name}/lane/0`).terminate();
      await world.startWorker();
      expect((await handle.result()).counts.succeeded).toBe(1401);
      expect([world.cluster.runs.length, early]).toEqual([1401, []]);
      expect(mostLive).toBeLessThanOrEqual(600);
      expect(world.cluster.calls.submit).toBeLessThan(100);
    },
  );
});

describe.concurrent('a failure in a step', () => {
  const failsOnce =
    (...ids) =>
    ({ job, attempt }) => ({ exitCode: ids.includes(job) && attempt === 1 ? 1 : 0 });

  test('blocks what comes after it, which comes back when it is cured', async ({ expect }) => {
    const { run, cluster } = await simulation.world({ script: failsOnce('align/p1') });
    const { jobs, handle } = await run(pipeline);
    expect(statesOf(jobs)).toMatchObject({ 'pair/q': 'succeeded', 'pair/p': 'cancelled', merge: 'cancelled' });
    expect([jobs['pair/p'].blockedBy, jobs.merge.blockedBy]).toEqual([['align/p1'], ['align/p1']]);
    newRuns(cluster);
    await run(pipeline);
    expect([await handle.retry(['merge']), newRuns(cluster)]).toEqual([0, []]);

    expect(await handle.retry(['align'])).toBe(1);
    expect((await handle.result()).counts.succeeded).toBe(7);
    expect(newRuns(cluster)).toEqual(['align/p1', 'merge', 'pair/p']);
  });

  test.for([1, '50%'])(
    'is passed over with allowFailures: %s, and gathered once it is cured',
    async (allowFailures, { expect }) => {
      const { run, runsOf } = await simulation.world({ script: failsOnce('align/p1') });
      const { handle, jobs } = await run(changing('merge', { allowFailures }));
      expect(jobs.merge.state).toBe('succeeded');
      await handle.retry();
      await handle.result();
      expect(runsOf('merge').map(afterOf)).toEqual(['pair/q\n', 'pair/p\npair/q\n']);
    },
  );

  test('that is unverified blocks until a recheck finds its output', async ({ expect }) => {
    const late = gate();
    const { run } = await simulation.world({ script: ({ job }) => (job === 'align/q1' ? { late } : {}) });
    const { handle, jobs } = await run(changing('align', { verify: { timeout: '2s' } }));
    expect(jobs['pair/q'].blockedBy).toEqual(['align/q1']);
    late.open();
    await expect.poll(async () => (await handle.recheck(['align'])).counts.unverified, patiently).toBe(0);
    expect((await handle.result()).counts.succeeded).toBe(7);
  });
});

describe.concurrent('what comes after a job runs again', () => {
  test('when it is redone, or its command is', async ({ expect }) => {
    const { run, cluster } = await simulation.world();
    const { handle } = await run(pipeline);
    newRuns(cluster);
    await handle.redo(['align/p2']);
    await handle.result();
    expect(newRuns(cluster)).toEqual(['align/p2', 'merge', 'pair/p']);
    await run({ ...changing('pair', { command: 'pair -x' }), changed: 'redo' });
    expect(newRuns(cluster)).toEqual(['merge', 'pair/p', 'pair/q']);
  });

  test('when a group gains or loses a row, but not when rows move', async ({ expect }) => {
    const { run, cluster, runsOf } = await simulation.world();
    await run(pipeline);
    newRuns(cluster);
    await run({ steps, jobs: samples('q1', 'p2', 'p1') });
    expect(newRuns(cluster)).toEqual([]);
    await run({ steps, jobs: samples('p1', 'p2', 'q1', 'q2') });
    expect(newRuns(cluster)).toEqual(['align/q2', 'merge', 'pair/q']);
    await run({ steps, jobs: samples('p1', 'q1', 'q2') });
    expect(afterOf(runsOf('pair/p')[0])).toBe('align/p1\n');
    expect(newRuns(cluster)).toEqual(['merge', 'pair/p']);
  });

  test('even if it was running on the old result', async ({ expect }) => {
    const runs = gate();
    const { start, cluster } = await simulation.world({
      script: ({ job, attempt }) => (job === 'merge' && attempt === 1 ? { runs } : {}),
    });
    const handle = await start(pipeline);
    await expect.poll(stateOf(handle, 'merge'), patiently).toBe('running');
    cluster.runs.length = 0;
    await handle.redo(['pair/q']);
    await expect.poll(async () => causesOf(await handle.job('pair/q')), patiently).toEqual(['succeeded', 'succeeded']);
    runs.open();
    await handle.result();
    expect(cluster.runs.map(({ job }) => job)).toEqual(['pair/q', 'merge']);
  });

  test('when a step is added before it, and a step that is added at the end costs only its own jobs', async ({
    expect,
  }) => {
    const { run, cluster } = await simulation.world();
    await run(pipeline);
    newRuns(cluster);
    const longer = { ...steps, plot: { per: 'all', after: 'merge', command: 'plot' } };
    await run({ ...pipeline, steps: longer });
    expect(newRuns(cluster)).toEqual(['plot']);
    const check = { per: 'all', command: 'check' };
    await run({
      ...pipeline,
      changed: 'redo',
      steps: { ...longer, check, merge: { ...steps.merge, after: ['pair', 'check'] } },
    });
    expect(newRuns(cluster)).toEqual(['check', 'merge', 'plot']);
  });
});

describe.concurrent('commands on steps', () => {
  test('a removed row is cancelled, and the others go on without it', async ({ expect }) => {
    const runs = gate();
    const { start, run, cluster } = await simulation.world({ script: ({ job }) => (job === 'index' ? { runs } : {}) });
    await expect.poll(stateOf(await start(pipeline), 'index'), patiently).toBe('running');
    const fewer = { steps, jobs: samples('p1', 'p2') };
    await start(fewer);
    runs.open();
    const { jobs } = await run(fewer);
    expect(statesOf(jobs)).toMatchObject({ 'align/q1': 'cancelled', 'pair/q': 'cancelled', merge: 'succeeded' });
    expect(newRuns(cluster)).toEqual(['align/p1', 'align/p2', 'index', 'merge', 'pair/p']);
    expect((await run(pipeline)).summary.counts.succeeded).toBe(7);
    expect(newRuns(cluster)).toEqual(['align/q1', 'merge', 'pair/q']);
  });

  test("cancel takes a step's name, and retry brings it back", async ({ expect }) => {
    const { start, cluster } = await simulation.world({
      script: ({ job, attempt }) => (job.startsWith('align/p') && attempt === 1 ? { runs: gate() } : {}),
    });
    const handle = await start(pipeline);
    await expect.poll(stateOf(handle, 'pair/q'), patiently).toBe('succeeded');
    expect((await handle.cancel(['align'])).steps.align).toMatchObject({ succeeded: 1, cancelled: 2 });
    await handle.result();
    expect((await handle.job('merge')).blockedBy).toEqual(['align/p1', 'align/p2']);
    newRuns(cluster);
    await handle.retry(['align']);
    expect((await handle.result()).counts.succeeded).toBe(7);
    expect(newRuns(cluster)).toEqual(['align/p1', 'align/p2', 'merge', 'pair/p']);
  });

  test('pause holds later steps back, and a cancel of all ends them', async ({ expect }) => {
    const runs = gate();
    const { start, cluster } = await simulation.world({ script: () => ({ runs }) });
    const handle = await start(pipeline);
    await expect.poll(stateOf(handle, 'index'), patiently).toBe('running');
    await handle.pause();
    runs.open();
    await expect.poll(stateOf(handle, 'index'), patiently).toBe('succeeded');
    expect(await handle.cancel()).toMatchObject({ state: 'cancelled', counts: { succeeded: 1, cancelled: 6 } });
    expect([newRuns(cluster), (await recordsOf(handle)).merge.attempts]).toEqual([['index'], []]);
  });

  test('runJobs runs steps, and packs them', async ({ expect }) => {
    const { workflow, cluster } = await simulation.world();
    const packed = { a: { command: 'a', pack: { size: 10 } }, b: { per: 'all', after: 'a', command: 'b' } };
    const caller = await workflow('manyJobs', { cwd: cluster.directory, range: '1-20', steps: packed });
    expect((await caller.result()).steps).toMatchObject({ a: { succeeded: 20 }, b: { succeeded: 1 } });
    expect(cluster.calls.submit).toBe(2);
  });
});
