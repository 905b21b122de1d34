// Builds dist/. `--clean` deletes it first; `--loose` carries on past type errors and missing parts.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { build } from 'esbuild';
import { buildCommand } from './command.js';
import { buildCommonJs } from './commonjs.js';
import { licenceNotices } from './notices.js';

const { values: flags } = parseArgs({ options: { clean: { type: 'boolean' }, loose: { type: 'boolean' } } });
const root = fileURLToPath(new URL('..', import.meta.url));
const dist = join(root, 'dist');

// Each build writes to its own staging directory and then renames the files into dist/, so that a running program never
// reads half a file. The directory is under node_modules: other tools do not look there, and it is on the same file
// system. Its path has no symbolic links, since the bundler reports the paths of modules without them.
const stage = fs.realpathSync(fs.mkdtempSync(join(root, 'node_modules/.jobward-build-')));

const filesUnder = (directory) =>
  fs.readdirSync(directory, { recursive: true }).filter((name) => fs.statSync(join(directory, name)).isFile());

function compile() {
  const tsc = join(root, 'node_modules/.bin/tsc');
  const { status, error } = spawnSync(tsc, ['--outDir', stage], { cwd: root, stdio: 'inherit' });
  if (status !== 0) throw error ?? new Error('tsc reported errors');
}

function copyScripts() {
  for (const name of filesUnder(join(root, 'src')).filter((name) => /\.(sh|c?js)$/.test(name))) {
    fs.cpSync(join(root, 'src', name), join(stage, name));
  }
}

// Leaves `@temporalio/common` out of envconfig's bundle. Its newer releases do not export the directory
// `internal-workflow`, so that import is pointed at the one file in it that envconfig needs.
const externalCommon = {
  name: 'external-common',
  setup(bundler) {
    bundler.onResolve({ filter: /^@temporalio\/common/ }, ({ path }) => ({
      path: path.replace(/internal-workflow$/, '$&/objects-helpers'),
      external: true,
    }));
  },
};

async function bundleEnvconfig() {
  const outfile = join(stage, 'cli/session/envconfig-library.js');
  const { metafile, outputFiles } = await build({
    absWorkingDir: root,
    entryPoints: ['src/cli/session/envconfig-library.ts'],
    outfile,
    bundle: true,
    platform: 'node',
    format: 'esm',
    target: 'node20.3',
    plugins: [externalCommon],
    // envconfig is CommonJS, so the ES module that it is bundled into needs a `require` for the external packages.
    banner: { js: "import { createRequire } from 'node:module';\nconst require = createRequire(import.meta.url);" },
    metafile: true,
    write: false,
  });
  fs.writeFileSync(outfile, licenceNotices(root, metafile) + outputFiles[0].text);
  // The declaration file imports `@temporalio/envconfig`, which users do not have.
  fs.rmSync(outfile.replace(/js$/, 'd.ts'), { force: true });
}

function bundleCommonJs() {
  return buildCommonJs(root, stage);
}

function bundleCommand() {
  return buildCommand(root, stage);
}

function publish() {
  for (const name of filesUnder(stage)) {
    fs.mkdirSync(dirname(join(dist, name)), { recursive: true });
    fs.renameSync(join(stage, name), join(dist, name));
  }
}

async function bundleWorkflows() {
  const workflowsPath = join(dist, 'workflows/index.js');
  fs.accessSync(workflowsPath);
  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const converters = { '': undefined, '-sealed': join(dist, 'client/failure-converter.cjs') };
  for (const [suffix, failureConverterPath] of Object.entries(converters)) {
    const { code } = await bundleWorkflowCode({
      workflowsPath,
      failureConverterPath,
      logger: new DefaultLogger('WARN'),
    });
    fs.writeFileSync(join(stage, `workflow-bundle${suffix}.js`), withoutSources(withPrelude(code)));
  }
}

// In the workflow sandbox, each use of a global calls into Node, which a lane would do for every job. These built-ins are
// never replaced, so the bundle gets them as local names. No line is added, since the source map counts lines.
// The SDK also takes a stack trace for every promise, which at full length is a seventh of a lane's work.
function withPrelude(code) {
  const start = '(() => { // webpackBootstrap';
  if (!code.includes(start)) throw new Error('the workflow bundle no longer starts as expected');
  return code.replace(
    start,
    '(() => { const { Array, Infinity, JSON, Map, Math, Number, Object, Set } = globalThis; Error.stackTraceLimit = 3;',
  );
}

// Stack traces need only the source map's positions. The sources are half the bundle, and every start would parse them.
function withoutSources(code) {
  const at = code.lastIndexOf('base64,') + 'base64,'.length;
  const map = { ...JSON.parse(Buffer.from(code.slice(at), 'base64').toString()), sourcesContent: undefined };
  return code.slice(0, at) + Buffer.from(JSON.stringify(map)).toString('base64');
}

if (flags.clean) fs.rmSync(dist, { recursive: true, force: true });
for (const step of [
  compile,
  copyScripts,
  bundleEnvconfig,
  bundleCommonJs,
  bundleCommand,
  publish,
  bundleWorkflows,
  publish,
]) {
  try {
    await Promise.resolve(step());
  } catch (error) {
    console.error(`build: ${step.name}: ${error.message}`);
    if (flags.loose) continue;
    process.exitCode = 1;
    break;
  }
}
fs.rmSync(stage, { recursive: true, force: true });
