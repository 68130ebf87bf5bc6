// The official MCP clients: version 1 speaks the revision of 2025, and version 2 that of 2026.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as currentSdk from '@modelcontextprotocol/client';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { callApi } from './chat.mjs';

const shopUrl = process.env.SHOP_URL;
const revisions = [
  ['2025-11-25', { Client, StreamableHTTPClientTransport }, {}, 1001],
  ['2026-07-28', currentSdk, { versionNegotiation: { mode: { pin: '2026-07-28' } } }, 1002],
];

for (const [revision, sdk, options, id] of revisions) {
  async function connectClient(testContext, token) {
    const client = new sdk.Client({ name: 'test', version: '1' }, options);
    const transport = new sdk.StreamableHTTPClientTransport(new URL(`${shopUrl}/mcp`), { requestInit: { headers: { authorization: `Bearer ${token}` } } });
    await client.connect(transport);
    testContext.after(() => client.close());
    assert.equal(transport.protocolVersion, revision);
    // After `listTools`, the client validates each result against its output schema.
    const { tools } = await client.listTools();
    return { tools, callTool: (name, input) => client.callTool({ name, arguments: input }) };
  }

  test(`${revision}: a read, a proposal and its outcome`, async testContext => {
    const { tools, callTool } = await connectClient(testContext, 'acme-desktop');
    assert.ok(tools.every(tool => tool.outputSchema && tool.annotations.openWorldHint === false));
    assert.equal((await callTool('orders__get_order', { id })).structuredContent.refundedCents, 0);
    assert.equal((await callTool('orders__list_orders', {})).structuredContent.result.length, 50);

    const { structuredContent: proposal } = await callTool('orders__refund_order', { id, amount_cents: 500 });
    assert.deepEqual(proposal.preview.records[0].changes, [{ field: 'refundedCents', before: 0, after: 500 }]);
    assert.equal(proposal.approvalUrl, `${shopUrl}/#ai-action=${proposal.id}`);
    const headers = { authorization: 'Bearer acme-desktop', 'content-type': 'application/json' };
    for (const [method, path] of [['POST', `ai/actions/${proposal.id}/confirm`], ['PUT', 'admin/ai/settings'], ['PATCH', `orders/${id}`]]) {
      assert.equal((await fetch(`${shopUrl}/api/${path}`, { method, headers, body: '{"note": ""}' })).status, 403);
    }
    assert.equal((await callTool('get_action', { id: proposal.id })).structuredContent.status, 'pending');
    assert.equal((await callApi(`/orders/${id}`)).refundedCents, 0);

    await callApi(`/ai/actions/${proposal.id}/confirm`, 'POST', {});
    const { structuredContent: outcome } = await callTool('get_action', { id: proposal.id });
    assert.deepEqual([outcome.status, outcome.result.refundedCents, outcome.approvalUrl], ['confirmed', 500, undefined]);
  });

  test(`${revision}: invalid and unauthorized calls are rejected`, async testContext => {
    const { tools, callTool } = await connectClient(testContext, 'acme-viewer');
    assert.deepEqual(tools.map(tool => tool.name).sort(), ['orders__get_order', 'orders__list_orders']);
    for (const [input, expectedError] of [[{ id: 2001 }, /no order 2001/], [{ id: 'one' }, /`id`/]]) {
      const { isError, content } = await callTool('orders__get_order', input);
      assert.equal(isError, true);
      assert.match(content[0].text, expectedError);
    }
    await assert.rejects(callTool('orders__refund_order', { id, amount_cents: 1 }), { code: -32602 });
    await assert.rejects(connectClient(testContext, 'nobody'), /401|Sign in first|nauthorized/);
  });
}
