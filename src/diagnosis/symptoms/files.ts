// Files, and the local and network file systems that hold them.
import { wordingsFrom as from } from '../../schedulers/wordings.js';
import { beforeProgram, code, elsewhere, typed } from '../advice/wording.js';
import type { Symptom } from './symptom.js';

const errno = 'source: glibc 2.36 strerror';

/** The path that an error is about: Python puts it after the error's words, and most programs just before them. */
function pathIn(line: string, error: RegExp): string | undefined {
  const found = error.exec(line);
  if (!found) return undefined;
  const after = /^: b?['"]([^'"`]{1,300})['"]/.exec(line.slice(found.index + found[0].length))?.[1];
  const words = line.slice(0, found.index).replace(/(?:: (?:\[Errno \d+\] )?| \()$/, '');
  const [, quoted, bare] =
    /['"‘`]([^'"‘’`]{1,300})['"’]$|(?:^|\s)([^\s'"‘`]{1,300})$/.exec(words.slice(-302).replace(/ for reading$/, '')) ??
    [];
  const isPath = bare !== undefined && (/\//.test(bare) || /(?:line \d+|cd): \S+$/.test(words.slice(-302)));
  return after ?? quoted ?? (isPath ? bare : undefined);
}

function directoryOf(path: string | undefined): string {
  return path?.includes('/') ? typed(path.slice(0, path.lastIndexOf('/')) || '/') : '.';
}

const noSpace = /No space left on device/i;
const overQuota = /Dis[ck] quota exceeded/i;
const noFile = /[Nn]o such file or directory/;

function missingFileAdvice(path: string | undefined): string[] {
  return [
    `The job did not find ${path ?? 'a file'}. Check its spelling with ${code(`ls -ld ${path ? typed(path) : 'FILE'}`)}${path?.startsWith('/') ? '' : ' from the directory where the job runs'}. If it is an output, create its directory first. If it exists at your login, the node or the container does not mount that file system.`,
  ];
}

export const fileSymptoms: readonly Symptom[] = [
  {
    name: 'no-space',
    cause: 'disk-quota',
    role: 'fault',
    wordings: from(errno, noSpace),
    advice: ({ line }, facts) => {
      const path = pathIn(line, noSpace);
      if (/\/dev\/shm|<\/torch_/.test(line))
        return [
          `Shared memory is full, not a disk. ${code('df -h /dev/shm')} in the job shows its size: use fewer workers, or in Docker raise it with ${code('--shm-size=8g')}.`,
        ];
      const temporary = `Put ${code('export TMPDIR=DIRECTORY')} ${beforeProgram(facts)}, naming a scratch directory with room${/apptainer|singularity|squashfs|rootfs|\bsif\b/i.test(facts.text) ? ', and set APPTAINER_TMPDIR (or SINGULARITY_TMPDIR) to it too' : ''}.`;
      if (/(?<![\w./-])(?:\/var|\/local)?\/tmp\b/.test(line))
        return [
          `The node's own temporary directory is full, so freeing your other files will not help. ${temporary} Java needs ${code('-Djava.io.tmpdir')} as well.`,
        ];
      const directory = directoryOf(path);
      return [
        `A file system is full. ${code(`df -h ${directory}`)} and ${code(`df -i ${directory}`)} show whether of bytes or of files: free some, or write elsewhere. On Lustre one server can be full by itself, which ${code('lfs df -h')} shows.`,
        !path && `If that has room, it was the node's temporary directory. ${temporary}`,
      ];
    },
  },
  {
    name: 'quota',
    cause: 'disk-quota',
    role: 'fault',
    wordings: from(errno, overQuota),
    advice: ({ line }) => {
      const path = pathIn(line, overQuota);
      const [, cache] = /\/\.(cache|conda|apptainer|singularity)\//.exec(line) ?? [];
      const variable = {
        cache: 'XDG_CACHE_HOME',
        conda: 'CONDA_PKGS_DIRS',
        apptainer: 'APPTAINER_CACHEDIR',
        singularity: 'SINGULARITY_CACHEDIR',
      }[cache ?? ''];
      return [
        `A quota on bytes or on the number of files is used up${path ? ` where ${path} lies` : ''}. See which with ${code('quota -s')}, on Lustre ${code(`lfs quota -h -u "$USER" ${directoryOf(path)}`)}, or on GPFS ${code('mmlsquota')}; it may be your group's. Delete or move files, or have it raised.`,
        variable && `This is a cache, which you can move to scratch by setting ${variable}.`,
      ];
    },
  },
  {
    name: 'stale-handle',
    cause: 'node-failure',
    role: 'fault',
    wordings: from(
      "source: glibc 2.36 strerror, with IBM Spectrum Scale's manual on forced unmounts",
      /[Ss]tale (?:NFS )?file handle/,
    ),
    advice: (_, facts) => [
      `A network file system lost a file that the job had open. Either its mount on the node failed, or another job replaced or deleted that file.`,
      `If several jobs write that file or share a cache, give each its own. Otherwise run the job again unchanged ${elsewhere(facts)}, and tell the site if it recurs.`,
    ],
  },
  {
    name: 'mount-lost',
    cause: 'node-failure',
    role: 'fault',
    wordings: from(
      errno,
      /Cannot send after transport endpoint shutdown|Remote I\/O error/,
      /(?<!(?:socket|shutdown|getpeername).{0,40})[Tt]ransport endpoint is not connected/,
    ),
    advice: (_, facts) => [
      `The node lost its connection to a file system, as when Lustre evicts a client or a container's mount dies. Run the job again ${elsewhere(facts)}, and give the site the time and the node. Do not trust files that it was writing.`,
    ],
  },
  {
    name: 'input-output',
    cause: 'unknown',
    role: 'crash',
    wordings: from(errno, /[Ii]nput\/output error/),
    advice: (_, facts) => [
      `A read or write failed in the file system. Either the node's mount or a file server failed, or the file is damaged. Read the file from a login node with ${code('md5sum FILE')}: if that works, run the job again ${elsewhere(facts)}; if not, tell the site.`,
    ],
  },
  {
    name: 'file-locks',
    cause: 'application-error',
    role: 'fault',
    wordings: [
      ...from(
        'recording: public logs of HDF5 and ROMIO',
        /[Uu]nable to lock (?:the )?file|File locking failed in ADIOI_Set_lock/,
      ),
      ...from(
        errno,
        /No locks available|\b(?:f?lockf?|locking)\b.{0,200}(?:Unknown error 524|Function not implemented)/,
      ),
      ...from('source: SQLite 3.40', /database is locked/),
    ],
    advice: ({ line }) => [
      `A file could not be locked. Either another process has it open for writing, or this network file system has no locks. Give each job its own file, or work on the node's own disk and copy the result back.`,
      /nable to lock/.test(line) && `If no other process writes it, set ${code('HDF5_USE_FILE_LOCKING=FALSE')}.`,
    ],
  },
  {
    name: 'read-only',
    cause: 'application-error',
    role: 'fault',
    wordings: from(errno, /[Rr]ead-only file system/),
    advice: ({ line }) => [
      `The job wrote ${pathIn(line, /[Rr]ead-only file system/) ?? 'a file'} where it may only read. In a container, mount a directory of yours there with ${code('--bind')}. Outside one, write to scratch, since some sites mount home read-only on their nodes.`,
    ],
  },
  {
    name: 'open-files',
    cause: 'application-error',
    role: 'fault',
    wordings: from(errno, /[Tt]oo many open files(?! in system)/),
    advice: (_, facts) => [
      `The program reached its limit of open files. Put ${code('ulimit -n "$(ulimit -Hn)"')} ${beforeProgram(facts)}. If it then only fails later, it is not closing its files.`,
    ],
  },
  {
    name: 'file-size',
    cause: 'application-error',
    role: 'fault',
    wordings: from(errno, /File size limit exceeded|File too large/),
    signals: [25],
    advice: () => [
      `A file grew past the job's limit on the size of one file, which ${code('ulimit -f')} in a job shows. Split the output, or ask for a higher limit.`,
    ],
  },
  {
    name: 'permission',
    cause: 'application-error',
    role: 'missing',
    wordings: from(errno, /: Permission denied$|PermissionError: \[Errno 13\]|\(Permission denied\)/),
    advice: ({ line }) => {
      const path = pathIn(line, /Permission denied/);
      const target = path ? typed(path) : 'FILE';
      return [
        `The job may not use ${path ?? 'a file'}. ${code(`namei -l ${target}`)} shows the permissions along its path. If it is a program, ${code(`chmod +x ${target}`)}; if it is an output, write to a directory of yours, and check that no variable in the path is empty.`,
      ];
    },
  },
  {
    name: 'file-missing',
    cause: 'application-error',
    role: 'missing',
    wordings: from(
      errno,
      /(?:: line \d{1,6}|^(?:ba)?sh|\bexecve\(\)|FileNotFound(?:Error|Exception)|[Cc]an(?:'t|not) (?:open|stat|access|create)|(?:[Ff]ailed|[Uu]nable) to open (?:input )?file)\b.{0,400}No such file or directory/,
      /execve\(\): .{0,300}No such file or directory/,
      /^(?:Error|ERROR|Fatal error|Fortran runtime error|\[E::\w{1,60}\]):? (?!from ).{0,400}No such file or directory/,
    ),
    advice: ({ line }) => missingFileAdvice(pathIn(line, noFile)),
  },
  {
    // After an earlier error or a crash, the file is most likely one that the failed program was to write.
    name: 'input-missing',
    cause: 'application-error',
    role: 'ending',
    onlyAtEnd: true,
    wordings: from(
      'recording: GNU coreutils, grep and sed',
      /^(?!(?:rm|rmdir|which): )[\w./+-]{1,200}: (?:can(?:not|'t) read:? )?['‘]?(?<path>[^\s:'‘’`][^:'‘’`]{0,299})['’]?: No such file or directory$/,
    ),
    advice: ({ path }) => missingFileAdvice(path),
  },
];
