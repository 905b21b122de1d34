// 1,000 trivial jobs on a real Slurm, 16 at a time.
import { chmodSync, existsSync, rmSync } from 'node:fs';
import { main, project } from '../test/support/cli.js';
import { show, timed } from './support/measure.js';
import { withSlurm } from './support/slurm.js';

const programs = ['sbatch', 'squeue', 'sacct'];
// One node has 32 CPUs, so 16 jobs of two CPUs fill it.
const sixteen = { cpus: 2, requirements: 'n1', walltime: '1m' };
const campaign = { cluster: 'slurm', command: 'true', range: '1-1000' };

const user = project({
  'plain.yaml': { ...campaign, resources: sixteen },
  'packed.yaml': { ...campaign, resources: { walltime: '1m' }, pack: { size: 500, parallel: 8 } },
  ...Object.fromEntries(
    programs.map((name) => [`bin/${name}`, `#!/bin/sh\necho ${name} >> "$CALLS"\nexec /usr/bin/${name} "$@"\n`]),
  ),
});
for (const name of programs) chmodSync(`${user.directory}/bin/${name}`, 0o755);

await withSlurm((slurm) => {
  const env = { ...process.env, ...slurm, CALLS: `${user.directory}/calls` };
  const array =
    'sbatch -a 0-999 -c 2 -C n1 -t 1 -o "bare-%a.out" --wrap true; while [ -n "$(squeue -h -o %A)" ]; do sleep 0.5; done';
  const bare = timed(['bash', '-ec', array], { cwd: user.directory, env });
  if (!existsSync(`${user.directory}/bare-999.out`)) throw new Error('the bare array did not run');
  show('one bare array', `${bare.toFixed(1)} s`);
  for (const name of ['plain', 'packed']) {
    rmSync(env.CALLS, { force: true });
    const seconds = timed([process.execPath, main, 'run', `${name}.yaml`], {
      cwd: user.directory,
      env: { ...env, PATH: `${user.directory}/bin:${env.PATH}` },
    });
    const calls = programs.map(
      (program) =>
        `${
          user
            .read('calls')
            .split('\n')
            .filter((line) => line === program).length
        } ${program}`,
    );
    show(`jobward run, ${name}`, `${seconds.toFixed(1)} s, ${(seconds / bare).toFixed(2)}x; ${calls.join(', ')}`);
  }
}).finally(user.remove);
