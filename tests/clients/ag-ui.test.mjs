import assert from 'node:assert/strict';
import { test } from 'node:test';
import { AgUiClient } from './ag-ui.mjs';
import { callApi } from './chat.mjs';

async function proposeRefund(id) {
  const agent = new AgUiClient('orders.support');
  const [interrupt] = (await agent.sendAndRun(`Refund 500 cents of order ${id}`)).outcome.interrupts;
  const buildResume = (status, payload) => ({ resume: [{ interruptId: interrupt.id, status, payload }] });
  const getCard = () => agent.messages.find(message => message.id === interrupt.id).content;
  return { agent, interrupt, buildResume, getCard, getRefundedCents: async () => (await callApi(`/orders/${id}`)).refundedCents };
}

test('a read, with its card', async () => {
  const agent = new AgUiClient('orders.support');
  assert.equal((await agent.sendAndRun('Show me order 1001')).outcome.type, 'success');
  assert.deepEqual(agent.messageKinds, ['user', 'orders.get_order', 'tool', 'order', 'assistant']);
  assert.match(agent.messages.at(-1).content, /\$87\.50/);
});

test('an approval, sent twice, refunds once', async () => {
  const { agent, interrupt, buildResume, getCard, getRefundedCents } = await proposeRefund(1002);
  assert.deepEqual([interrupt.message, interrupt.toolCallId], ['Refund order 1002', agent.messages[1].toolCalls[0].id]);
  assert.equal(interrupt.metadata.action.preview.records[0].changes[0].after, 500);
  assert.equal(await getRefundedCents(), 0);
  await agent.sendAndRun('', buildResume('resolved', { approved: true }));
  assert.match(agent.messages.at(-1).content, /^Done/);
  assert.equal((await agent.sendAndRun('', buildResume('resolved', { approved: true }))).outcome.type, 'success');
  assert.deepEqual([getCard().status, await getRefundedCents()], ['confirmed', 500]);
  assert.equal(agent.messages.filter(message => String(message.content).startsWith('Done')).length, 1);
});

test('a denial and a stale record change nothing', async () => {
  const denied = await proposeRefund(1003);
  await denied.agent.sendAndRun('', denied.buildResume('resolved', { approved: false, reason: 'No' }));
  assert.deepEqual([denied.getCard().reason, await denied.getRefundedCents()], ['No', 0]);
  const stale = await proposeRefund(1004);
  await callApi('/orders/1004', 'PATCH', { note: 'changed' });
  await stale.agent.sendAndRun('', stale.buildResume('resolved', { approved: true }));
  assert.deepEqual([stale.getCard().error.code, await stale.getRefundedCents()], ['stale_version', 0]);
});

test('a decision and a new message in one request are both applied', async () => {
  for (const [id, status, payload, expectedStatus, expectedCents] of [[1005, 'cancelled', undefined, 'cancelled', 0], [1006, 'resolved', { approved: true }, 'confirmed', 500]]) {
    const { agent, buildResume, getCard, getRefundedCents } = await proposeRefund(id);
    const message = { id: 'new-message', role: 'user', content: 'Show me order 1001' };
    const postRun = overrides => callApi('/ai/chat/ag-ui?agent=orders.support', 'POST', { threadId: agent.threadId, messages: [message], ...buildResume(status, payload), ...overrides });
    assert.equal((await postRun({ forwardedProps: { pageContext: { orderId: 'x' } } })).code, 'validation_error');
    assert.equal(await getRefundedCents(), 0);
    agent.addMessage(message);
    await agent.sendAndRun('', buildResume(status, payload));
    assert.deepEqual([getCard().status, await getRefundedCents(), agent.messageKinds.filter(role => role === 'tool').length], [expectedStatus, expectedCents, 2]);
    assert.match(agent.messages.at(-1).content, /\$87\.50/);

    await agent.sendAndRun('List the orders');
    await assert.rejects(postRun(), SyntaxError, 'a repeat is answered with a stream');
    assert.equal((await callApi(`/ai/conversations/${agent.threadId}`)).messages.length, 6);
  }
});
