import { execFileSync } from 'node:child_process';
import { readFileSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { createTar } from 'nanotar';
import { create } from 'tar';
import { expect, test } from 'vitest';
import { bundleSpec } from '../../lib/spec/bundle.js';
import { checkSpec, renderSpec } from '../../lib/spec/check.js';
import { resolveReferences } from '../../lib/spec/references.js';
import { writeSpec, yamlDocuments } from '../../lib/spec/write.js';
import { knownChart } from '../../lib/steps/platform/ordering/charts.js';
import { unitsOf } from '../../lib/steps/platform/ordering/units.js';
import { BINARY, chartYaml, IGNORABLE, IGNORE_CASES, project, writeFiles } from '../support/charts.js';

const web = (helm: object = {}) => [{ name: 'web', helm: { chart: './web', ...helm } }];
const bundled = (folder: string, options = {}) =>
  bundleSpec([join(folder, 'spec.yaml')], { env: { PATH: join(folder, 'bin') }, ...options });
const helmOf = async (folder: string, options = {}) =>
  checkSpec(await bundled(folder, options)).platform.components[0].helm;
const archive = (files: Record<string, string>) =>
  gzipSync(createTar(Object.entries(files).map(([name, data]) => ({ name, data }))));
const packed = (name: string, version = '1.0.0') => archive({ [`${name}/Chart.yaml`]: chartYaml(name, { version }) });
const needing = (...dependencies: object[]) => ({ 'web/Chart.yaml': chartYaml('web', { dependencies }) });
const REDIS = { name: 'redis', version: '>=1.0.0, <2', repository: 'https://charts.example.com' };
const LOCK = { 'web/Chart.lock': JSON.stringify({ dependencies: [{ ...REDIS, version: '1.2.0' }] }) };

const TEMPLATE = 'price: ${{ .Values.price }} $${{ vars.x }} ${HOME}\r\n';
const LONG = `files/${'folder/'.repeat(16)}é.txt`;
const WEB = {
  'web/Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.10\n',
  'web/templates/a.yaml': TEMPLATE,
  'web/files/logo.png': BINARY,
  [`web/${LONG}`]: '',
};

test('a folder and its archive are the same chart, wherever and whenever they were written', async () => {
  const folder = project(web(), WEB);
  const helm = await helmOf(folder, { envsubst: true });
  expect(resolveReferences(helm, {})).toEqual({
    chart: 'shop',
    version: '1.10',
    files: { 'Chart.yaml': WEB['web/Chart.yaml'], 'templates/a.yaml': TEMPLATE, [LONG]: '' },
    binaryFiles: { 'files/logo.png': BINARY.toString('base64') },
  });
  const other = project(web({ chart: 'shop.tgz' }), { ...WEB, 'web/.git/HEAD': 'x', 'web/.DS_Store': BINARY });
  utimesSync(join(other, 'web/Chart.yaml'), 1, 1);
  create({ cwd: other, file: join(other, 'shop.tgz'), gzip: true, sync: true }, ['web']);
  expect(JSON.stringify(await helmOf(other))).toBe(JSON.stringify(helm));
});

test('a local chart reads back the same from what render prints, and from a stored spec', async () => {
  const { spec, documents } = renderSpec(await bundled(project(web(), WEB)));
  expect(checkSpec({ sources: [{ path: 'a.yaml', text: yamlDocuments(documents) }] }).platform).toEqual(spec.platform);
  expect(writeSpec(spec).charts['charts/web/shop'].files['templates/a.yaml']).toBe(TEMPLATE);
  expect(checkSpec(writeSpec(spec)).platform).toEqual(spec.platform);
});

test.each(IGNORE_CASES)('.helmignore %j', async (rules, kept) => {
  const files = Object.fromEntries(IGNORABLE.map((path) => [`web/${path}`, '']));
  const helm = await helmOf(project(web(), { ...needing(), ...files, 'web/.helmignore': rules }));
  expect(Object.keys(helm.files)).toEqual(['Chart.yaml', ...kept]);
});

test('a file:// dependency comes from its source, with its own, and not from an old copy', async () => {
  const folder = project(web(), {
    ...needing({ name: 'common', version: '1.x', repository: 'file://../common' }, { name: 'db', version: '1.0.0' }),
    'web/charts/common-1.0.0.tgz': packed('common'),
    'web/charts/db-1.0.0.tgz': packed('db'),
    'web/charts/unlisted/Chart.yaml': chartYaml('unlisted'),
    'common/Chart.yaml': chartYaml('common', { dependencies: [{ name: 'base', repository: 'file://../base' }] }),
    'base/Chart.yaml': chartYaml('base'),
    'linked.txt': 'linked',
  });
  symlinkSync('../linked.txt', join(folder, 'common/link.txt'));
  expect(Object.keys((await helmOf(folder)).files)).toEqual([
    'Chart.yaml',
    'charts/common/Chart.yaml',
    'charts/common/charts/base/Chart.yaml',
    'charts/common/link.txt',
    'charts/db/Chart.yaml',
    'charts/unlisted/Chart.yaml',
  ]);
});

test('helm fetches the locked version when the folder has another, and the result is as if it were vendored', async () => {
  const folder = project(web(), {
    ...needing(REDIS),
    ...LOCK,
    'web/charts/redis-1.1.0.tgz': packed('redis', '1.1.0'),
    'redis.tgz': packed('redis', '1.2.0'),
  });
  await expect(bundled(folder)).rejects.toThrow(/lacks redis 1.2.0, and helm is not on the PATH.*Install helm/);
  const copy = `mkdir "$3/charts" && cp "${folder}/redis.tgz" "$3/charts" && cp "$3/Chart.yaml" "${folder}/asked.json"`;
  writeFiles(folder, { 'bin/helm': `#!/bin/sh\nPATH=/usr/bin:/bin\n${copy}\n` });
  const vendored = project(web(), { ...needing(REDIS), ...LOCK, 'web/charts/r.tgz': packed('redis', '1.2.0') });
  expect(await helmOf(folder)).toEqual(await helmOf(vendored));
  const asked = JSON.parse(readFileSync(join(folder, 'asked.json'), 'utf8'));
  expect(asked.dependencies).toMatchObject([{ ...REDIS, version: '1.2.0' }]);
});

test('a path in an overlay starts from the overlay’s folder', async () => {
  const overlay = 'kind: Platform\ncomponents: [{ name: web, helm: { chart: ./next } }]';
  const folder = project(web(), { 'prod/o.yaml': overlay, 'prod/next/Chart.yaml': chartYaml('next') });
  expect((await helmOf(folder, { overlays: [join(folder, 'prod')] })).chart).toBe('next');
});

test('a copy of a well-known chart is known, and a wrapper of the same name is not', async () => {
  const isKnown = async (files: object) => {
    const spec = checkSpec(await bundled(project(web(), { 'web/Chart.yaml': chartYaml('keda'), ...files })));
    return knownChart(unitsOf(spec)[0].contents.release.chart) !== undefined;
  };
  expect([await isKnown({}), await isKnown({ 'web/charts/keda.tgz': packed('keda') })]).toEqual([true, false]);
});

const TGZ = { chart: 'web.tgz' };
const inline = (more: object) => ({
  chart: 'web',
  version: '1.0.0',
  files: { 'Chart.yaml': chartYaml('web') },
  ...more,
});

test.each([
  [{ chart: 'bitnami/nginx' }, {}, /bitnami\/nginx" was not found.*write repo/],
  [{ chart: 'https://example.com/web.tgz' }, {}, /local files only/],
  [{ repo: 'https://charts.example.com' }, needing(), /is a path.*remove repo/],
  [{ version: '2.0.0' }, needing(), /local chart is version 1.0.0/],
  [{ credentialsSecret: 'ekstage/login' }, needing(), /not fetched/],
  [{}, { 'web/values.yaml': '' }, /holds no Chart.yaml/],
  [{}, { 'web/Chart.yaml': 'name: [' }, /gives no name and version/],
  [{}, { 'web/Chart.yaml': chartYaml('web', { type: 'library' }) }, /library chart/],
  [{}, { ...needing(), 'web/.helmignore': '\n**/x' }, /\.helmignore:2.*cannot read this pattern/],
  [{}, { ...needing(), 'web/big': Buffer.alloc(5 * 2 ** 20 + 1) }, /big is larger than the 5 MiB/],
  [{}, needing(REDIS), /No Chart.lock says which version of redis/],
  [{}, { ...needing({ ...REDIS, version: '2.0.0' }), ...LOCK }, /asks for redis 2.0.0, but its lock file has 1.2.0/],
  [{}, { ...needing(REDIS), ...LOCK, 'bin/helm': '#!/bin/sh\necho 401 >&2; exit 1' }, /update failed: 401.*Log in/],
  [{}, needing({ name: 'db', repository: 'file://../db' }), /needs the chart db, which is not in \.\.\/db/],
  [{}, needing({ name: 'web', repository: 'file://.' }), /depends on itself/],
  [TGZ, { 'web.tgz': packed('web').subarray(0, 40) }, /not a whole gzipped tar/],
  [TGZ, { 'web.tgz': gzipSync('text'.repeat(500)) }, /not a whole gzipped tar/],
  [TGZ, { 'web.tgz': archive({ 'web/../../x': 'x' }) }, /not a path inside the chart/],
  [TGZ, { 'web.tgz': archive(needing(REDIS)) }, /lacks its dependency redis/],
  [inline({ binaryFiles: { '../kubeconfig': '' } }), {}, /not a path inside the chart/],
  [inline({ binaryFiles: { a: '?' } }), {}, /not base64/],
  [{ chart: 'web', repo: 'https://example.com' }, {}, /helm.version.*required/],
  [{ chart: 'web', repo: 'http://example.com', version: '1', credentialsSecret: 'ekstage/a' }, {}, /unencrypted/],
])('refusal %#', async (helm, files, message) => {
  await expect(helmOf(project(web(helm), files))).rejects.toThrow(message);
});

test('a pipe in a chart is refused, and not waited for', async () => {
  const folder = project(web(), needing());
  execFileSync('mkfifo', [join(folder, 'web/pipe')]);
  await expect(bundled(folder)).rejects.toThrow('pipe is not an ordinary file');
});
