import { once } from 'node:events';
import { createServer } from 'node:http';
import { EKSClient, ListClustersCommand } from '@aws-sdk/client-eks';
import { GetObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { RegionInfo } from 'aws-cdk-lib/region-info';
import { expect, onTestFinished, test, vi } from 'vitest';
import { partitionOf, stsRegionFor } from '../../lib/ports/aws.js';
import { awsCloud } from '../../lib/ports/aws-cloud.js';
import { ATTEMPTS_FOR, writeWindow } from '../../lib/ports/write-window.js';

const SESSION = `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ASSUMED</AccessKeyId>
<SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>
</Credentials></AssumeRoleResult></AssumeRoleResponse>`;
const ROLE = { arn: 'arn:aws:iam::444455556666:role/ekstage-target-read' };
const SHORT = { connectionTimeout: 1000, socketTimeout: 250 };

/** Serves the real SDK on loopback, and notes each request as "KEY REGION SERVICE". */
async function endpoint(answer = (_response, _count) => false) {
  const signed = [];
  const server = createServer((request, response) => {
    const [key, , region, service] = /Credential=(\S+)/.exec(request.headers.authorization)[1].split('/');
    signed.push(`${key} ${region} ${service}`);
    if (!answer(response, signed.length)) response.end(service === 'sts' ? SESSION : '{"clusters":["a"]}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  vi.stubEnv('AWS_ENDPOINT_URL', `http://127.0.0.1:${server.address().port}`);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.closeAllConnections();
    server.close();
  });
  return signed;
}

const listClusters = (aws) => aws.client(EKSClient).send(new ListClustersCommand({}));

test('a role for an opt-in region is assumed at home', async () => {
  const signed = await endpoint();
  await listClusters(awsCloud('us-east-2', 'test').connect({ region: 'eu-south-2', role: ROLE }));
  expect(signed).toEqual(['test us-east-2 sts', 'ASSUMED eu-south-2 eks']);
});

test('a call whose answer never comes is made again, and so is assuming its role', async () => {
  const signed = await endpoint((_response, count) => count === 1 || count === 3);
  const { clusters } = await listClusters(awsCloud('us-east-2', 'test', SHORT).connect({ role: ROLE }));
  expect([clusters, signed.length]).toEqual([['a'], 4]);
});

test.each([
  ['during an attempt', (expire) => expire()],
  ['between two attempts', (expire) => setTimeout(expire, 300)],
])('a call is not made again if its time runs out %s', async (_when, schedule) => {
  let now = 0;
  const signed = await endpoint((response) => {
    schedule(() => (now = ATTEMPTS_FOR));
    return response.writeHead(503, { 'retry-after': 1 }).end();
  });
  const eks = awsCloud('us-east-2', 'test').connect().client(EKSClient);
  const sent = eks.send(new ListClustersCommand({}), writeWindow({ now: () => now }).options);
  await expect(sent).rejects.toThrow();
  expect(signed).toHaveLength(1);
});

test('a download that stalls half way fails', async () => {
  await endpoint((response) => response.writeHead(200, { 'content-length': 9 }).write('half') || true);
  const s3 = awsCloud('us-east-2', 'test', SHORT).connect().client(S3Client);
  const { Body } = await s3.send(new GetObjectCommand({ Bucket: 'bucket', Key: 'key' }));
  await expect(Body.transformToByteArray()).rejects.toThrow();
});

test('every region has the partition that the CDK knows it by', () => {
  const { regions } = RegionInfo;
  expect(regions.map(({ name }) => name)).toContain('eusc-de-east-1');
  expect(regions.map(({ name }) => partitionOf(name))).toEqual(regions.map(({ partition }) => partition));
});

test('STS is never asked in a region that one of the accounts may not have enabled', () => {
  const standard = RegionInfo.regions.filter(({ partition }) => partition === 'aws');
  const moved = standard.filter(({ name }) => stsRegionFor('us-east-2', name) !== name);
  expect(moved).toEqual(standard.filter(({ isOptInRegion }) => isOptInRegion));
  expect(stsRegionFor('af-south-1', 'eu-west-1')).toBe('eu-west-1');
  expect(stsRegionFor('af-south-1', 'af-south-1')).toBe('af-south-1');
  expect(stsRegionFor('af-south-1', 'eu-south-2')).toBe('us-east-1');
  expect(stsRegionFor('us-gov-west-1', 'us-gov-east-1')).toBe('us-gov-east-1');
});
