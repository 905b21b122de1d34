import { spawn } from 'node:child_process';
import fs from 'node:fs';
import { builtinModules } from 'node:module';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { findTemporal } from '../../src/embedded/find-temporal.js';
import { followed, project } from '../support/cli.js';
import { startTestServer } from '../support/temporal-server.js';
import { checkout, run, tsc } from '../support/typescript-project.js';

/** On conda-forge: the oldest that `engines` allows, and the newest LTS. */
const nodeVersions = ['20.5', '24'];

/** Sources whose declarations no entry point reaches, and which the package therefore leaves out. */
const withoutTypes = /^(attempts|cli|embedded|report|(activities|schedulers)\/[^/]+)\//;

const manifest = JSON.parse(fs.readFileSync(join(checkout, 'package.json'), 'utf8'));
// npm and micromamba keep their settings and caches in the real home.
const scratch = project({}, { HOME: homedir() });
const at = (...names) => join(scratch.directory, ...names);
const filesUnder = (directory) =>
  fs
    .readdirSync(directory, { recursive: true, encoding: 'utf8' })
    .filter((name) => fs.statSync(join(directory, name)).isFile());

async function succeed(cwd, argv, env = {}) {
  const { status, stdout, output } = await run(argv, { cwd, env: { ...scratch.environment, ...env } });
  expect(status, `${argv.join(' ')}\n${output}`).toBe(0);
  return stdout;
}

/** A repository that holds the working tree as it stands, with nothing built. */
async function commitCopy() {
  const names = (await succeed(checkout, ['git', 'ls-files', '-z', '-co', '--exclude-standard'])).split('\0');
  for (const name of names.filter((each) => each && fs.existsSync(join(checkout, each)))) {
    fs.cpSync(join(checkout, name), at('source', name));
  }
  const git = (...args) => succeed(at('source'), ['git', '-c', 'user.name=test', '-c', 'user.email=', ...args]);
  await git('init');
  await git('add', '.');
  await git('commit', '--no-gpg-sign', '-m', 'Copy');
}

async function install(name, spec) {
  scratch.write({ [`${name}/package.json`]: '{ "type": "module" }' });
  await succeed(at(name), ['npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', spec]);
}

async function runsCampaign(name, node = process.execPath) {
  const cwd = fs.mkdtempSync(at(name, 'campaign-'));
  const env = { PATH: [at(name, 'node_modules/.bin'), dirname(node), process.env.PATH].join(delimiter) };
  fs.writeFileSync(join(cwd, 'rows.csv'), 'id,n\na,2\nb,3\n');
  fs.writeFileSync(join(cwd, 'c.yaml'), 'cluster: local\nsheet: rows.csv\ncommand: echo $((n * n)) >$id.txt\n');
  const summary = JSON.parse(await succeed(cwd, ['jobward', 'run', 'c.yaml', '--json'], env));
  expect(summary).toMatchObject({ state: 'finished', counts: { succeeded: 2 } });
  expect(fs.readFileSync(join(cwd, 'b.txt'), 'utf8')).toBe('9\n');
  await succeed(cwd, ['jobward', 'report', '--html', 'report.html'], env);
  const imports = ['', '/workflows', '/client', '/testing'].map((entry) => `import 'jobward${entry}';`);
  await succeed(cwd, [node, '--input-type=module', '--eval', imports.join('')]);
  await succeed(cwd, [
    node,
    '--input-type=commonjs',
    '--eval',
    imports.join('').replace(/import (.*?);/g, 'require($1);'),
  ]);
}

beforeAll(async () => {
  await commitCopy();
  fs.symlinkSync(join(checkout, 'node_modules'), at('source/node_modules'));
  const packed = succeed(at('source'), ['npm', 'pack', '--pack-destination', scratch.directory]);
  await Promise.all([
    packed.then(() => install('tarball', at(`jobward-${manifest.version}.tgz`))),
    install('git', `git+file://${at('source')}`),
  ]);
});
afterAll(() => scratch.remove());

describe.each(['tarball', 'git'])('installed from %s', (name) => {
  it('runs a campaign', () => runsCampaign(name));

  it('has one copy of each @temporalio package', () => {
    const { packages } = JSON.parse(scratch.read(`${name}/package-lock.json`));
    const copies = Object.keys(packages).flatMap((path) => /@temporalio\/[^/]+$/.exec(path) ?? []);
    expect(copies).toEqual(expect.arrayContaining(Object.keys(manifest.peerDependencies)));
    expect(copies).toEqual([...new Set(copies)]);
  });

  it('holds the build, the schemas and the licence, and nothing else', () => {
    const built = filesUnder(at('source/src')).flatMap((file) => {
      if (!file.endsWith('.ts')) return `dist/${file}`;
      return (withoutTypes.test(file) ? ['js'] : ['js', 'd.ts']).map((end) => `dist/${file.slice(0, -2)}${end}`);
    });
    const others = [
      'LICENSE',
      'package.json',
      'schema/campaign.json',
      'schema/site.json',
      'dist/workflow-bundle.js',
      'dist/workflow-bundle-sealed.js',
    ];
    const files = filesUnder(at(name, 'node_modules/jobward')).filter(
      (file) => !/^(node_modules\/|README|dist\/cjs\/|dist\/cli\/bundle\/)/.test(file),
    );
    expect(files.sort()).toEqual([...built, ...others].sort());
  });
});

it('runs a campaign after it has been trimmed as the manual says', async () => {
  const page = fs.readFileSync(join(checkout, 'docs/install.md'), 'utf8');
  const [, commands] = /### Trimming[^]*?```sh\n([^]*?)```/.exec(page);
  const name = 'trimmed/opt/jobward';
  fs.cpSync(at('tarball/node_modules'), at(name, 'node_modules'), { recursive: true, verbatimSymlinks: true });
  const before = filesUnder(at(name)).length;
  await succeed(at(name), ['bash', '-ec', commands], { HOME: at('trimmed') });
  expect(filesUnder(at(name)).length).toBeLessThan(0.6 * before);
  expect(fs.readdirSync(at(name, 'node_modules/@temporalio/core-bridge/releases'))).toHaveLength(1);
  await runsCampaign(name);
});

it.each(nodeVersions)('runs on Node %s', async (version) => {
  const prefix = at(`node-${version}`);
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  await succeed(checkout, ['micromamba', 'create', '--yes', '--prefix', prefix, ...channel, `nodejs=${version}`]);
  expect(await succeed(prefix, ['bin/node', '--version'])).toContain(`v${version}.`);
  await runsCampaign('tarball', join(prefix, 'bin/node'));
});

it.each([
  ['NodeNext', 'NodeNext'],
  ['bundler', 'ESNext'],
])('has types for every entry point under %s resolution', async (moduleResolution, module) => {
  const compilerOptions = {
    module,
    moduleResolution,
    strict: true,
    skipLibCheck: false,
    noEmit: true,
    types: ['node'],
  };
  scratch.write({
    'tarball/tsconfig.json': JSON.stringify({ compilerOptions, files: ['use.ts'] }),
    // Each error is expected, so that a type which has decayed to `any` fails too.
    'tarball/use.ts': `
      import { JobwardPlugin } from 'jobward';
      import { loadCampaign } from 'jobward/client';
      import { SimulatedCluster } from 'jobward/testing';
      import { runJob } from 'jobward/workflows';
      // @ts-expect-error
      new JobwardPlugin({ clusters: { main: { scheduler: 1 } } });
      // @ts-expect-error
      (await loadCampaign('c.yaml')).comand;
      // @ts-expect-error
      new SimulatedCluster({ slots: 'two' });
      // @ts-expect-error
      await runJob({ command: 'true', resources: { walltime: 60 } });`,
  });
  const { output } = await tsc(at('tarball'), '--listFiles');
  expect(output).toContain('node_modules/jobward/dist/plugin.d.ts');
  // The SDK's own declarations do not pass with every release of @types/node.
  const errors = output.split('\n').filter((line) => line.includes('error TS'));
  expect(errors.filter((line) => !line.startsWith('node_modules/@temporalio/'))).toEqual([]);
});

it('serves a CommonJS project, which tests with jest and runs a search', async () => {
  const cwd = at('search');
  fs.cpSync(at('source/examples/search'), cwd, { recursive: true });
  await succeed(cwd, [
    'npm',
    'install',
    '--prefer-offline',
    '--no-audit',
    '--no-fund',
    at(`jobward-${manifest.version}.tgz`),
  ]);
  const temporal = await findTemporal();
  await succeed(cwd, ['npm', 'run', 'build']);
  await succeed(cwd, ['npm', 'test'], { TEMPORAL_CLI: temporal });

  const server = await startTestServer();
  onTestFinished(() => server.stop());
  const env = {
    ...scratch.environment,
    TEMPORAL_ADDRESS: server.address,
    SCHEDULER: 'local',
    DIRECTORY: at('search-jobs'),
  };
  const worker = followed(spawn(process.execPath, ['out/worker.js'], { cwd, env }));
  onTestFinished(() => void worker.child.kill('SIGKILL'));
  const input = JSON.stringify({ cwd, low: 0, high: 1, rounds: 3 });
  const execute = ['workflow', 'execute', '--task-queue', 'hpc', '--type', 'search', '--input', input, '-o', 'json'];
  const died = worker.done.then(({ stderr }) => JSON.stringify({ stderr }));
  const printed = await Promise.race([succeed(cwd, [temporal, ...execute], env), died]);
  expect(JSON.parse(printed)).toMatchObject({ result: { rate: 0.3125, loss: 0.00015625 } });
});

it('has a lock file that names no registry', () => {
  const { packages } = JSON.parse(fs.readFileSync(join(checkout, 'package-lock.json'), 'utf8'));
  expect(Object.keys(packages).filter((path) => packages[path].resolved)).toEqual([]);
});

it('depends on exactly the packages that it loads', () => {
  const dist = at('tarball/node_modules/jobward/dist');
  const modules = filesUnder(dist).filter((file) => file.endsWith('.js') && !/^(workflow-bundle|cjs\/)/.test(file));
  const specifier =
    /(?:^(?:import|export) .* from |(?:import|require|\.url\)(?:\.resolve)?|require\.resolve|meta\.resolve)\()['"]((?:@[\w-]+\/)?\w[\w.-]*)['"/]/gm;
  const loaded = modules.flatMap((file) => [...fs.readFileSync(join(dist, file), 'utf8').matchAll(specifier)]);
  const names = new Set(loaded.map(([, name]) => name).filter((name) => !builtinModules.includes(name)));
  expect([...names].sort()).toEqual(Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }).sort());
});
