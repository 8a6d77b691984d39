import {
  AddTagsCommand,
  DescribeTagsCommand,
  type ElasticLoadBalancingV2Client,
} from '@aws-sdk/client-elastic-load-balancing-v2';
import type { HttpHandlerOptions } from '@smithy/types';
import { unless } from '../../../base/errors.js';
import { type Notes, type NoteTexts, textsOf } from '../notes.js';

const PREFIX = 'ekstage:';
/** A target's stack may be older than the grant to tag rules, and a rule holds 50 tags. */
const CANNOT_TAG = ['AccessDenied', 'AccessDeniedException', 'TooManyTagsException'];

export async function readNoteTags(client: ElasticLoadBalancingV2Client, ruleArn: string): Promise<NoteTexts> {
  const answer = await unless(
    'RuleNotFoundException',
    client.send(new DescribeTagsCommand({ ResourceArns: [ruleArn] })),
  );
  const tags = answer?.TagDescriptions?.[0]?.Tags ?? [];
  return Object.fromEntries(
    tags.flatMap(({ Key = '', Value = '' }) => (Key.startsWith(PREFIX) ? [[Key.slice(PREFIX.length), Value]] : [])),
  );
}

/** A rule that cannot be tagged must still be able to move its weights, so the caller reads back what was kept. */
export async function writeNoteTags(
  client: ElasticLoadBalancingV2Client,
  ruleArn: string,
  live: NoteTexts,
  notes: Notes,
  options?: HttpHandlerOptions,
): Promise<void> {
  const texts = Object.entries(textsOf(notes));
  if (texts.every(([key, text]) => live[key] === text)) return;
  const Tags = texts.map(([key, Value]) => ({ Key: PREFIX + key, Value }));
  await unless(CANNOT_TAG, client.send(new AddTagsCommand({ ResourceArns: [ruleArn], Tags }), options));
}
