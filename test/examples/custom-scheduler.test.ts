import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, it, onTestFinished, vi } from 'vitest';
import { parse } from 'yaml';
import { removeTree } from '../../src/testing/remove-tree.js';
import { project } from '../support/cli.js';

const example = (name) => fileURLToPath(new URL(`../../examples/custom-scheduler/${name}`, import.meta.url));
const yaml = (name) => parse(readFileSync(example(name), 'utf8'));

it('runs a campaign on a scheduler that the site file loads', async () => {
  const spool = project().directory;
  const site = yaml('jobward.config.yaml');
  const naps = yaml('naps.yaml');
  // The long nap is over its limit by only a second, and a toyq that is kept waiting would miss that.
  naps.jobs.find(({ id }) => id === 'long').command = `((JOBWARD_ATTEMPT > 1)) || sleep 150; ${naps.command}`;
  const more = [
    { id: 'broken', command: 'exit 3', resources: { memory: '1G' } },
    { id: 'endless', command: 'touch started; sleep 150' },
  ];
  const files = {
    'jobward.config.yaml': { ...site, schedulers: site.schedulers.map(example) },
    'naps.yaml': { ...naps, jobs: [...naps.jobs, ...more] },
  };
  const user = project(files, { TOYQ_SPOOL: spool });
  onTestFinished(() => {
    user.remove();
    removeTree(spool);
  });

  const run = user.start('run', 'naps.yaml');
  await vi.waitFor(() => user.read('started'), { timeout: 170_000, interval: 200 });
  await user.jobward('cancel', 'naps', 'endless');
  const { status, stderr } = await run.done;
  expect(stderr).toContain('toyq ignores every resource but walltime');
  expect(status).toBe(1);

  const { short, long, broken, endless } = await user.jobs();
  expect([short, long, broken, endless].map(({ cause }) => cause)).toEqual([
    'succeeded',
    'succeeded',
    'application-error',
    'cancelled',
  ]);
  expect(long.attempts[0]).toMatchObject({
    cause: 'walltime',
    evidence: expect.arrayContaining(['toyq says TIMEOUT']),
  });
  expect(long.attempts[1].requested.walltimeSeconds).toBe(6);
  expect(existsSync(`${spool}/${endless.attempts[0].schedulerId}.cancel`)).toBe(true);
  expect((await user.jobward('logs', 'naps', 'long')).stdout).toContain('slept for 4 s');
});

it("knows the library's NoInformation when a scheduler's module throws it", async () => {
  const library = new URL('../../dist/index.js', import.meta.url).href;
  const user = project({
    'jobward.config.yaml': { schedulers: ['down.mjs'], clusters: { toy: { scheduler: 'toyq' } } },
    'down.mjs': `import { NoInformation } from '${library}';
      import toyq from '${example('scheduler.mjs')}';
      export default { ...toyq, *list() { throw new NoInformation('toyq is down'); } };`,
  });
  onTestFinished(user.remove);
  const { stderr } = await user.start('diagnose', '--job', '7', '--cluster', 'toy').done;
  expect(stderr).toContain('the scheduler cannot be asked: toyq is down');
});
