// The fixture: a shop process, a scripted mock provider and a Chromium page.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import axe from 'axe-core';
import { chromium } from 'playwright-core';

export function launchBrowser() {
  const candidatePaths = process.env.PATH.split(delimiter).flatMap(directory => ['chromium', 'chromium-browser', 'google-chrome'].map(name => join(directory, name)));
  const executablePath = process.env.CHROMIUM ?? candidatePaths.find(existsSync);
  if (!executablePath && !existsSync(chromium.executablePath())) {
    execFileSync('npx', ['playwright-core', 'install', 'chromium'], { cwd: import.meta.dirname, stdio: 'inherit' });
  }
  return chromium.launch({ executablePath, args: ['--disable-quic', '--disable-background-networking', '--disable-component-update'] });
}

export const textDelta = content => ({ content });
export const toolCallDelta = (name, input, index = 0) =>
  ({ tool_calls: [{ index, id: `c${index}`, function: { name: name.replace('.', '__'), arguments: JSON.stringify(input) } }] });
export const refundCallDelta = (id, cents = 500, index = 0) => toolCallDelta('orders.refund_order', { id, amount_cents: cents }, index);
export const waitForever = () => new Promise(() => {});
export const sleep = durationMs => new Promise(resolve => setTimeout(resolve, durationMs));

/** Each reply is an HTTP status, or a list of deltas and of async functions to await. The default reply is "Done." */
async function startMockModel() {
  const model = { replies: [], requests: [] };
  const server = createServer(async (request, response) => {
    if (request.method === 'GET') return response.end('{"data":[{"id":"listed"}]}');
    model.requests.push(JSON.parse(Buffer.concat(await request.toArray())));
    const reply = model.replies.shift() ?? [textDelta('Done.')];
    if (typeof reply === 'number') return response.writeHead(reply).end('{"error":{"message":"It is out of order"}}');
    const writeChunk = choice => response.write(`data: ${JSON.stringify({ choices: [choice] })}\n\n`);
    for (const delta of reply) {
      if (typeof delta === 'function') await delta();
      else writeChunk({ delta });
    }
    writeChunk({ delta: {}, finish_reason: reply.some(delta => delta.tool_calls) ? 'tool_calls' : 'stop' });
    response.end('data: [DONE]\n\n');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(model, { url: `http://127.0.0.1:${server.address().port}/v1`, close: () => server.close().closeAllConnections() });
}

/** Starts `program` with the environment `variables`. Everything is torn down after the test of `testContext`. */
export async function startFixture(testContext, browser, { program = process.env.SHOP, variables = {}, user = 'acme-admin', context: contextOptions } = {}) {
  const model = await startMockModel();
  const dataDirectory = mkdtempSync(join(tmpdir(), 'shop'));
  const env = { PORT: '0', AI_DATA_DIR: dataDirectory, AI_BASE_URL: model.url, AI_MODEL: 'mock', AI_PROVIDER_RETRIES: '0', AI_CHATS_PER_MINUTE: '0', ...variables };
  const shop = { model, pageErrors: [], requestedUrls: [] };
  shop.restart = async () => {
    shop.process = spawn(program, { env, stdio: ['ignore', 'pipe', 'ignore'] });
    const [line] = await once(createInterface(shop.process.stdout), 'line');
    shop.url = line.split(' ').at(-1);
    env.PORT = new URL(shop.url).port;
  };
  shop.kill = () => shop.process.kill('SIGKILL') && once(shop.process, 'exit');
  await shop.restart();

  const context = await browser.newContext({ baseURL: shop.url, viewport: { width: 1200, height: 760 }, permissions: ['clipboard-read', 'clipboard-write'], ...contextOptions });
  context.setDefaultTimeout(30_000);
  if (user) await context.addCookies([{ name: 'shop_user', value: user, url: shop.url }]);
  const page = await context.newPage();
  page.on('pageerror', error => shop.pageErrors.push(error.stack));
  page.on('console', message => /Content.Security|Trusted/.test(message.text()) && shop.pageErrors.push(message.text()));
  page.on('request', request => shop.requestedUrls.push(request.url()));
  testContext.after(async () => {
    await context.close();
    await shop.kill();
    model.close();
    rmSync(dataDirectory, { recursive: true });
    assert.deepEqual(shop.pageErrors, []);
  });

  const getButton = name => page.getByRole('button', { name, exact: true });
  const messageInput = page.getByRole('textbox', { name: 'Message', exact: true });
  return Object.assign(shop, {
    page,
    getButton,
    messageInput,
    waitForText: text => page.getByText(text).filter({ visible: true }).first().waitFor(),
    async callApi(path, body, method = body ? 'POST' : 'GET') {
      const headers = { authorization: `Bearer ${user}`, 'content-type': 'application/json' };
      const response = await fetch(`${shop.url}/api/${path}`, { method, headers, ...(body && { body: JSON.stringify(body) }) });
      return response.headers.get('content-type') === 'application/json' ? response.json() : response.text();
    },
    async openChat(agent = 'Order support') {
      await page.goto('/');
      await getButton('Assistant').click();
      await page.getByRole('option', { name: agent }).click();
      await messageInput.waitFor();
    },
    async sendMessage(text, ...replies) {
      model.replies.push(...replies);
      await getButton('Send').waitFor();
      await messageInput.fill(text);
      await messageInput.press('Enter');
    },
    /** Runs axe in both color schemes. If SCREENSHOTS is set, also saves a screenshot of each at two widths. */
    async checkAccessibility(name) {
      const directory = process.env.SCREENSHOTS;
      const viewport = page.viewportSize();
      await page.evaluate(axe.source);
      for (const colorScheme of ['dark', 'light']) {
        await page.emulateMedia({ colorScheme, reducedMotion: 'reduce' });
        const { violations } = await page.evaluate(() => globalThis.axe.run({ preload: false }));
        const seriousViolations = violations.filter(({ impact }) => ['serious', 'critical'].includes(impact));
        assert.deepEqual(seriousViolations.flatMap(({ id, nodes }) => nodes.map(node => `${name}, ${colorScheme}: ${id} ${node.html} ${node.failureSummary}`)), []);
        for (const width of directory ? [390, viewport.width] : []) {
          mkdirSync(directory, { recursive: true });
          await page.setViewportSize({ ...viewport, width });
          await sleep(100);
          await page.screenshot({ path: join(directory, `${name}-${colorScheme}-${width}.png`) });
        }
      }
    },
  });
}

export async function waitUntil(condition) {
  for (let attemptCount = 0; !(await condition()); attemptCount++) {
    assert.ok(attemptCount < 1200, `timed out waiting for: ${condition}`);
    await sleep(50);
  }
}
