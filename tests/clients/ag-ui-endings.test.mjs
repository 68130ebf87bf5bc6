import assert from 'node:assert/strict';
import { test } from 'node:test';
import { AgUiClient } from './ag-ui.mjs';

test('reasoning, a failure in the middle of a text, and the step limit', async () => {
  const agent = new AgUiClient('bell.ringer');
  await agent.sendAndRun('Listen');
  assert.deepEqual(agent.messageKinds, ['user', 'reasoning', 'bell.listen', 'tool', 'volume', 'assistant']);
  assert.deepEqual(agent.messages.map(message => message.content), ['Listen', 'Hm', 'Listening', 'null', { value: 11 }, 'Loud']);
  assert.equal((await agent.sendAndRun('Fail')).code, 'provider_error');
  assert.equal((await agent.sendAndRun('Loop')).code, 'max_steps');
});
