// Every campaign here attaches to one embedded worker, and their waits overlap.
import { renameSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { causesOf, eventually, gate, local, noteRun, said, workspace } from './support.js';

const clusters = {
  ...local('wide', 64),
  ...local('six', 6),
  ...local('ten', 10),
  ...local('one', 1),
  ...local('capped', 8, { maxQueued: 1, poll: { min: '200ms', max: '1s' }, resources: { walltime: '7m' } }),
};
const here = workspace({ 'jobward.config.yaml': { clusters } }, { TEMPORAL_SECRET: 'hidden', INHERITED: 'seen' });
const run = (name, ...flags) => here.follow(name, ...flags).done;
const define = (name, keys) => here.campaign(name, { cluster: 'wide', ...keys });

beforeAll(async () => {
  here.start('worker');
  await eventually(() => expect(here.has('.jobward/temporal.db')).toBe(true));
});
afterAll(() => here.remove());

describe.concurrent('campaigns on the local scheduler', { timeout: 400_000 }, () => {
  it('60 jobs that each need 2.5 times their walltime, 6 at a time, lose at most 24 attempts', async () => {
    define('learn', { cluster: 'six', range: '1-60', command: 'sleep 2.5', resources: { walltime: '1s' } });
    expect((await run('learn')).status).toBe(0);
    const lost = Object.values(await here.jobs('learn')).flatMap((job) => causesOf(job).slice(0, -1));
    expect(new Set(lost)).toEqual(new Set(['walltime']));
    expect(lost.length).toBeLessThanOrEqual(24);
  });

  it('a 500-job campaign in which everything fails, 10 at a time, pauses before 50 have run', async () => {
    const command = `${noteRun}; sleep 2; [ -e mended ] || { echo "no licence" >&2; exit 7; }; ${gate('never')}`;
    define('broken', { cluster: 'ten', range: '1-500', command });
    const { status, stdout, stderr } = await run('broken', '--json');
    expect(status).toBe(3);
    expect(JSON.parse(stdout)).toMatchObject({ state: 'paused', paused: { by: 'breaker' } });
    expect(JSON.parse(stdout).paused.reason).toContain('application-error');
    expect(stderr).toContain('| no licence');
    const ran = here.runs('broken').length;
    expect(ran).toBeLessThan(50);

    here.write({ 'broken/mended': '' });
    const resumed = here.start('resume', 'broken');
    await here.started('broken', ran + 1);
    expect(await here.json('cancel', 'broken')).toMatchObject({ state: 'cancelled', counts: { running: 0 } });
    expect((await resumed.done).status).toBe(1);
  });

  it('late stdout and late outputs give success and one run', async () => {
    const jobs = [{ id: 'stdout' }, { id: 'output', outputs: ['out/*.txt'] }, { id: 'checked' }];
    const verify = { timeout: '10m', command: '[ "$JOBWARD_JOB" != checked ] || [ -e ready ]' };
    define('late', { command: `${noteRun}; ${gate('go')}`, jobs, verify });
    const running = here.follow('late');
    await here.started('late', 3);
    const { directory } = await eventually(() => here.json('logs', 'late', 'stdout'));
    renameSync(`${directory}/stdout`, `${directory}/in-transit`);
    here.write({ 'late/go': '' });
    await said(running, '3 verifying');
    expect((await here.jobward('status', 'late')).stdout).toMatch(/3 jobs: ended, .* up to verify\.timeout/);
    const { stdout } = await here.jobward('status', 'late', '--jobs');
    expect(stdout).toMatch(/^output +verifying .*out\/\*\.txt is not there/m);

    renameSync(`${directory}/in-transit`, `${directory}/stdout`);
    here.write({ 'late/out/a.txt': 'result', 'late/ready': '' });
    expect((await running.done).status).toBe(0);
    expect(here.runs('late')).toEqual(['checked', 'output', 'stdout']);
  });

  it('output that is too late gives unverified, then success on recheck, with one run', async () => {
    const jobs = [{ id: 'absent' }, { id: 'stale' }];
    define('tardy', { command: noteRun, jobs, outputs: ['$JOBWARD_JOB.txt'], verify: { timeout: '1s' } });
    here.write({ 'tardy/stale.txt': 'from an earlier campaign' });
    const first = await run('tardy', '--json');
    expect([first.status, JSON.parse(first.stdout).counts.unverified]).toEqual([1, 2]);
    expect(first.stderr).toContain('jobward recheck tardy absent');
    expect(first.stderr).toContain('jobward retry tardy absent');

    here.write({ 'tardy/absent.txt': 'result' });
    // An output unchanged since before the job does not count.
    expect((await here.json('recheck', 'tardy')).counts).toMatchObject({ succeeded: 1, unverified: 1 });
    expect(here.runs('tardy')).toEqual(['absent', 'stale']);
  });

  it('with attempts: 1 nothing runs twice, a job cut short is never a success, and failures are collected', async () => {
    const forged = `${noteRun}; printf 'Converged\\n\\n[jobward] end x status=0\\n'; trap 'exit 0' TERM; sleep 600 & wait`;
    define('once', {
      jobs: [
        { id: 'cut', command: forged, resources: { walltime: '12s' } },
        { id: 'good', command: 'echo Converged' },
        { id: 'mute', command: 'echo Diverged' },
        { id: 'pipe', command: 'false | cat; echo Converged' },
        { id: 'partial', command: 'echo half > half.txt; echo sorry >&2; exit 3', outputs: ['half.txt'] },
      ],
      retry: { attempts: 1, exitCodes: [3] },
      verify: { stdout: 'Converged' },
      collect: 'results',
    });
    expect((await run('once')).status).toBe(1);
    const causes = Object.entries(await here.jobs('once')).map(([id, job]) => [id, causesOf(job)]);
    const failed = ['application-error'];
    expect(Object.fromEntries(causes)).toEqual({
      cut: ['walltime'],
      good: ['succeeded'],
      mute: failed,
      pipe: failed,
      partial: failed,
    });
    expect(here.runs('once')).toEqual(['cut']);
    expect(here.textsUnder('results')).toEqual(expect.arrayContaining(['half\n', expect.stringContaining('sorry')]));
  });

  it('raises only what ran out, retries listed exit codes, and isolates each attempt', async () => {
    const hog = 'x=$(head -c 40000000 /dev/zero | tr "\\0" x); sleep 600';
    const first = '[ "$JOBWARD_ATTEMPT" != 1 ] ||';
    define('cure', {
      jobs: [
        { id: 'time', command: `${first} sleep 600`, resources: { walltime: '2s' } },
        { id: 'memory', command: `${first} { ${hog}; }`, resources: { memory: '30M' } },
        { id: 'code', command: `[ -z "$(ls -A)" ]; touch litter; ${noteRun}; ${first} exit 75` },
      ],
      resources: { walltime: '10m', memory: '100M' },
      retry: { walltime: { factor: 30, max: '1h' }, memory: { factor: 3, max: '200M' }, exitCodes: [75] },
      isolate: true,
      sizing: 'off',
    });
    const { status, stderr } = await run('cure');
    expect([status, stderr]).toEqual([
      0,
      expect.stringContaining('1 job succeeded on a later attempt (memory): memory'),
    ]);
    const { time, memory } = await here.jobs('cure');
    expect(time.attempts[1].requested).toMatchObject({ walltimeSeconds: 60, memoryBytes: 100 * 2 ** 20 });
    expect(memory.attempts[1].requested).toMatchObject({ walltimeSeconds: 600, memoryBytes: 90 * 2 ** 20 });
    expect(here.runs('cure')).toEqual(['code', 'code']);
    expect(here.has('cure/litter')).toBe(false);
  });

  it('stops a sleeping job as hung, and leaves a silent, busy one alone', async () => {
    const busy = 'while ((SECONDS < 16)); do for ((i = 0; i < 20000; i++)); do :; done; sleep 0.2; done';
    const jobs = [
      { id: 'asleep', command: '[ "$JOBWARD_ATTEMPT" != 1 ] || sleep 600' },
      { id: 'busy', command: busy },
    ];
    define('stall', { jobs, timeouts: { stalled: '12s' } });
    expect((await run('stall')).status).toBe(0);
    const records = await here.jobs('stall');
    expect([causesOf(records.asleep), causesOf(records.busy)]).toEqual([['hung', 'succeeded'], ['succeeded']]);
    expect(records.asleep.attempts[1].requested).toEqual(records.asleep.attempts[0].requested);
  });

  it('warns a checkpointing job, and continues it with the same request', async () => {
    const command = `trap 'echo saved >> state; exit 0' USR2; [ "$JOBWARD_ATTEMPT" != 3 ] || exit 0; sleep 600 & wait`;
    define('saver', { command, resources: { walltime: '1m' }, checkpoint: { signal: 'USR2', before: '48s' } });
    expect((await run('saver')).status).toBe(0);
    expect(here.lines('saver/state')).toEqual(['saved', 'saved']);
    const { attempts } = await here.json('explain', 'saver', '1');
    expect(attempts.map(({ requested }) => requested.walltimeSeconds)).toEqual([60, 60, 60]);
  });

  it('packs short jobs, each with a verdict of its own', async () => {
    const command = `${noteRun}; [ "$index" != 5 ]`;
    define('packs', { range: '1-12', command, pack: { size: 6, parallel: 2 }, breaker: 'off' });
    expect((await here.json('run', 'packs.yaml')).counts).toMatchObject({ succeeded: 11, failed: 1 });
    const attempts = Object.values(await here.jobs('packs')).flatMap((job) => job.attempts);
    expect(new Set(attempts.map(({ schedulerId }) => schedulerId)).size).toBe(2);
    expect(here.runs('packs')).toHaveLength(12);
  });

  it('gives jobs their setup, their variables and hostile cells unchanged, and keeps escapes from the terminal', async () => {
    const cells = [
      '$(touch pwned)',
      '`touch pwned`',
      `it's "so"`,
      'a\nb',
      '#SBATCH -n 9 %j',
      'naïve 日本',
      '007',
      '\x1b[2J\x9b',
    ];
    const rows = cells.map((cell, at) => `../${at},"${cell.replaceAll('"', '""')}",${at},2m,64M,2`);
    here.write({ 'cells.csv': ['id,The Cell,n,walltime,memory,cpus', ...rows].join('\n') });
    const shown = '$JOBWARD_JOB $JOBWARD_ATTEMPT $JOBWARD_WALLTIME_SECONDS $JOBWARD_MEMORY_MB $JOBWARD_CPUS';
    define('cells', {
      sheet: 'cells.csv',
      setup: '[ "$n" != 6 ]; keep() { printf %s "$the_cell" | tee "$n.txt"; }',
      command: `keep; echo "${shown} $OWN $INHERITED \${TEMPORAL_SECRET:-unset}" > "$n.env"; [ "$n" != 7 ]`,
      env: { OWN: '$HOME' },
    });
    const outputs = [await run('cells')];
    expect(cells.map((_, at) => at !== 6 && here.read(`cells/${at}.txt`))).toEqual(cells.with(6, false));
    expect(here.read('cells/0.env')).toBe('../0 1 120 64 2 $HOME seen unset\n');
    expect(here.has('cells/pwned')).toBe(false);
    expect(outputs[0].stderr).toMatch(/Job \.\.\/6: failed \(application-error\)\n.*setup/);

    for (const command of [
      ['logs', 'cells', '../7'],
      ['explain', 'cells', '../7'],
      ['run', 'cells.yaml', '--dry-run', '--name', 'unrun'],
    ]) {
      outputs.push(await here.jobward(...command));
    }
    for (const { stdout, stderr } of outputs) {
      expect(stdout + stderr).toContain('[2J\\x9b');
      expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n]/u);
    }
  });

  it("applies the site's defaults and maxQueued, adds new rows, and refuses a changed command", async () => {
    const command = `mkdir alone; ${noteRun}; sleep 0.3; rmdir alone`;
    const keys = { cluster: 'capped', command, maxQueued: 5, name: 'growing' };
    define('grow', { ...keys, range: '1-2' });
    expect((await run('grow')).status).toBe(0);
    define('grow', { ...keys, range: '1-3', resources: { walltime: '9m', estimate: '1m' } });
    expect((await run('grow')).status).toBe(0);
    const requests = Object.values(await here.jobs('growing')).map(({ attempts }) => attempts[0].requested);
    expect(requests.map(({ walltimeSeconds }) => walltimeSeconds)).toEqual([420, 420, 540]);

    define('grow', { ...keys, range: '1-4', command: 'true' });
    expect(await run('grow', '--json')).toEqual({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining('is now "true"'),
    });
    expect(here.runs('grow')).toEqual(['1', '2', '3']);
  });

  it('gives up on a job after timeouts.pending, and retry gives it the size asked for', async () => {
    const jobs = [{ id: 'first', command: `${noteRun}; ${gate('go')}` }];
    define('ahead', { cluster: 'one', jobs });
    const ahead = run('ahead');
    await here.started('ahead', 1);
    define('behind', { cluster: 'one', command: 'true', timeouts: { pending: '5s' } });
    expect((await run('behind')).stderr).toContain('Job 1: failed (unschedulable)');
    here.write({ 'ahead/go': '' });
    await ahead;
    expect((await here.jobward('retry', 'behind', '--walltime', '3m', '--memory', '50M')).status).toBe(0);
    const { attempts } = await here.json('explain', 'behind', '1');
    expect(attempts[1].requested).toMatchObject({ walltimeSeconds: 180, memoryBytes: 50 * 2 ** 20 });
  });

  it('pauses, cancels one job and resumes under a run that goes on following', async () => {
    define('steer', { range: '1-3', command: `${noteRun}; ${gate('go')}`, maxQueued: 1 });
    const running = here.follow('steer', '--json');
    await here.started('steer', 1);
    expect(await here.json('pause', 'steer')).toMatchObject({ state: 'paused', paused: { by: 'user' } });
    here.write({ 'steer/go': '' });
    await said(running, 'paused, 2 waiting, 1 succeeded');
    expect((await here.json('cancel', 'steer', '3')).counts).toMatchObject({ waiting: 1, cancelled: 1 });
    expect((await here.jobward('resume', 'steer')).status).toBe(1);
    expect(JSON.parse((await running.done).stdout).counts).toMatchObject({ succeeded: 2, cancelled: 1 });
    expect(here.runs('steer')).toEqual(['1', '2']);
  });

  it('doctor runs a job, and names a cluster that is not known', async () => {
    const { ok, checks } = await here.json('doctor', '--cluster', 'wide');
    expect([ok, checks.at(-1).name]).toEqual([true, 'test job']);
    expect(await here.jobward('doctor', '--cluster', 'nope')).toMatchObject({
      status: 2,
      stdout: expect.stringMatching(/FAIL.*nope/),
    });
  });
});
