import { test } from 'vitest';
import { local, noteRun, workspace } from './support.js';

test.concurrent(
  'a typo is mended, a change is asked about, and the report says what made each result',
  async ({ expect, onTestFinished }) => {
    const user = workspace({ 'jobward.config.yaml': { clusters: local('main', 2) } });
    onTestFinished(user.remove);
    const write = (command) =>
      user.campaign('c', {
        range: '1-2',
        setup: noteRun,
        steps: {
          make: { command: `${command} "$index" > "out-$index"`, outputs: ['out-$index'] },
          sum: { per: 'all', after: 'make', command: 'cat "$JOBWARD_AFTER" out-*' },
        },
      });
    const forecast = async (...flags) =>
      (await user.json('run', 'c.yaml', '--dry-run', ...flags)).jobs.map(
        ({ id, runs, why }) => `${id} ${runs}: ${why}`,
      );

    write('ehco');
    expect(await forecast('--first', '1')).toEqual([
      'make/1 true: it is new',
      'make/2 false: it is held back by --first',
      'sum false: it is held back by --first',
    ]);
    expect(user.has('.jobward')).toBe(false);
    const failed = await user.jobward('run', 'c.yaml', '--first', '1');
    expect(failed).toMatchObject({ status: 1, stderr: expect.stringContaining('repeat your "jobward run"') });

    write('echo');
    expect((await user.jobward('retry')).stderr).toContain('c.yaml has changed since the last "run"');
    expect((await forecast())[0]).toMatch(/^make\/1 true: command was "ehco/);
    expect((await user.jobward('run', 'c.yaml', '--first', '1')).status).toBe(0);
    const rest = await user.jobward('run', 'c.yaml');
    expect(rest).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('\n  make  2 succeeded\n  sum   1 succeeded'),
    });
    expect((await user.jobward('logs', 'sum')).stdout).toBe('make/1\nmake/2\n1\n2\n');

    write('echo new');
    expect(await user.jobward('run', 'c.yaml')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('--changed redo  runs 3 jobs'),
    });
    expect((await user.jobward('run', 'c.yaml', '--changed', 'maybe')).stderr).toContain('ask, keep, redo');
    expect((await user.jobward('run', 'c.yaml', '--changed', 'keep')).status).toBe(0);
    expect((await user.jobward('redo', 'c')).stderr).toContain('name the jobs');
    expect((await user.jobward('redo', 'c', 'make/2')).status).toBe(0);
    expect(user.lines('c/runs')).toEqual(['make/1', 'make/1', 'make/1', 'make/2', 'sum', 'make/2', 'sum']);

    expect((await user.jobward('explain', 'make/2')).stdout).toMatch(
      /version \w{7}: echo "[^]*named to "jobward redo"\n.*version \w{7}: echo new/,
    );
    const { versions, byStep, restarts } = await user.json('report');
    expect(versions.map(({ sampleJobs, changedSince }) => [sampleJobs.join(), Boolean(changedSince)])).toEqual([
      ['make/1', true],
      ['make/2', false],
      ['sum', false],
    ]);
    expect([byStep.map(({ step }) => step), restarts.reruns]).toEqual([['make', 'sum'], 3]);
  },
);

test.concurrent('a dry run counts the jobs of removed rows that would run', async ({ expect, onTestFinished }) => {
  const user = workspace({ 'jobward.config.yaml': { clusters: local('main', 2) } });
  onTestFinished(user.remove);
  user.campaign('c', { range: '1-3', command: noteRun });
  expect((await user.jobward('run', 'c.yaml')).status).toBe(0);
  user.campaign('c', { range: '1-1', command: noteRun });
  expect(await user.json('run', 'c.yaml', '--dry-run')).not.toHaveProperty('unlistedToRun');

  user.campaign('c', { range: '1-1', command: `${noteRun}; true` });
  const redo = ['run', 'c.yaml', '--changed', 'redo'];
  expect(await user.json(...redo, '--dry-run')).toMatchObject({ toRun: 1, unlistedToRun: 2 });
  expect((await user.jobward(...redo, '--dry-run')).stdout).toContain('It would run 2 jobs of the earlier list');
  expect((await user.jobward(...redo)).status).toBe(0);
  expect(user.runs('c')).toEqual(['1', '1', '2', '2', '3', '3']);
});
