// Bundles the `jobward` command into dist/cli/bundle/. Node takes about a millisecond to find and read each ES module,
// and `run` uses over 400 of ours.
import fs from 'node:fs';
import { join, relative } from 'node:path';
import { build } from 'esbuild';
import { licenceNotices } from './notices.js';

/** A user's scheduler throws these modules' errors, and gets them from the library. So the command must not have copies. */
const sharedWithLibrary = ['model/errors.js', 'model/command.js'];

export async function buildCommand(root, stage) {
  const { metafile } = await build({
    absWorkingDir: stage,
    entryPoints: ['cli/main.js'],
    outdir: 'cli/bundle',
    bundle: true,
    // What the source imports only when it is needed is still loaded only then.
    splitting: true,
    platform: 'node',
    format: 'esm',
    target: 'node20.3',
    plugins: [externalPackages, besideTheModules(stage)],
    metafile: true,
  });
  const inputs = Object.keys(metafile.inputs).map((path) => [relative(root, join(stage, path)), {}]);
  fs.writeFileSync(join(stage, 'cli/bundle/LICENSES'), licenceNotices(root, { inputs: Object.fromEntries(inputs) }));
  fs.writeFileSync(join(stage, 'cli/main.js'), "#!/usr/bin/env node\nimport './bundle/main.js';\n");
  fs.chmodSync(join(stage, 'cli/main.js'), 0o755);
}

/** Of the dependencies only zod is bundled: it is a hundred ES modules, and the command uses few of them. */
const externalPackages = {
  name: 'external-packages',
  setup(bundler) {
    bundler.onResolve({ filter: /^[^.]/ }, ({ path }) => (/^zod\b/.test(path) ? undefined : { path, external: true }));
  },
};

function besideTheModules(stage) {
  const fromBundle = (path) => `../../${relative(stage, path)}`;
  return {
    name: 'beside-the-modules',
    setup(bundler) {
      bundler.onResolve({ filter: /^\./ }, ({ path, resolveDir }) => {
        const file = join(resolveDir, path);
        const isShared = sharedWithLibrary.includes(relative(stage, file));
        return isShared ? { path: fromBundle(file), external: true } : undefined;
      });
      // Each module gets the URL of its own file, beside which are the scripts that it reads.
      bundler.onLoad({ filter: /\.js$/ }, ({ path }) => {
        const url = `new URL('${fromBundle(path)}', import.meta.url).href`;
        return { contents: fs.readFileSync(path, 'utf8').replaceAll('import.meta.url', url) };
      });
    },
  };
}
