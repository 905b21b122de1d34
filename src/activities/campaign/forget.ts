// `jobward clean --forget`: removes the records of a campaign that has ended, after which its name is free again.
import type { Clusters } from '../../clusters/clusters.js';
import { inputError } from '../../model/errors.js';
import { quote } from '../../model/shell.js';
import { isLive } from '../../policy/campaign-control.js';
import type { Forgotten } from '../../protocol/commands.js';
import { noInformation } from '../../schedulers/parsing.js';
import type { Folder } from '../../store/files.js';
import { forgottenMark } from '../../store/layout.js';
import { findForgotten, findStored, mustFindStored, removeName, type Stored } from '../../store/names.js';
import { unregister } from '../../store/register.js';
import { View } from '../../store/view.js';
import { summaryOf } from '../../store/summary.js';

/**
 * With `isolate`, a job's outputs are in its attempt's `work`; others wait in `outputs` or `discarded`. These stay, and
 * so does the mark if any does. It prints a line if so.
 */
const removeScript = `set -e
  for part in * .[!.]*; do case $part in jobs | ${forgottenMark}) ;; *) rm -rf -- "$part" ;; esac; done
  if [ -d jobs ]; then
    find jobs -type d \\( -name work -o -name outputs -o -name discarded \\) -prune -o ! -type d -exec rm -f {} +
    find jobs -maxdepth 4 -depth -type d -exec rmdir {} + 2>/dev/null || :
  fi
  if [ -d jobs ]; then echo kept; else rm ${forgottenMark}; cd ..; rmdir "$OLDPWD"; fi`;

export async function forget(clusters: Clusters, namespace: string, name: string): Promise<Forgotten> {
  const { directories } = clusters;
  const stored = await findStored(directories, namespace, name);
  if (stored) await release(clusters, namespace, stored);
  // One that was interrupted has lost its name already, and is finished here.
  const folders = stored ? [stored] : await findForgotten(directories, name);
  if (folders.length === 0) await mustFindStored(directories, namespace, name);
  const outputsIn: string[] = [];
  for (const folder of folders) if (await removeRecords(folder)) outputsIn.push(`${folder.root}/jobs`);
  return { name, outputsIn };
}

/** Until the last of these steps the campaign is whole, and after it nothing finds it. */
async function release(clusters: Clusters, namespace: string, stored: Stored): Promise<void> {
  const { name, cluster } = stored.header;
  const { state } = await summaryOf(await View.of(stored));
  if (isLive(state))
    throw inputError(name, `is ${state}, so nothing was removed. Wait for its end, or run "jobward cancel ${name}".`);
  if (clusters.state) await unregister(clusters.state, name);
  await stored.host.write([{ path: `${stored.root}/${forgottenMark}`, text: '', mode: 'append', durable: true }]);
  await removeName(clusters.get(cluster).directory, namespace, name);
}

/** Returns whether outputs are left. */
async function removeRecords({ host, root }: Folder): Promise<boolean> {
  const stdin = `cd ${quote(root)} || exit\n${removeScript}\n`;
  const result = await host.run({ argv: ['bash', '-s'], stdin, timeoutSeconds: 6 * 3600 });
  if (result.exitCode !== 0) throw noInformation(`removing ${root}`, result);
  return result.stdout.includes('kept');
}
