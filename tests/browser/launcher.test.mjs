import assert from 'node:assert/strict';
import { gzipSync } from 'node:zlib';
import { toolCallDelta, waitUntil, refundCallDelta, textDelta } from './harness.mjs';
import { browserTest } from './suite.mjs';

browserTest('the launcher is hidden until someone signs in, and is searched and opened by keyboard', async ({ page, getButton, messageInput, checkAccessibility, waitForText }) => {
  await page.goto('/');
  await waitForText('Sign in as a demo user');
  await checkAccessibility('signed-out');
  assert.equal(await getButton('Assistant').count(), 0);
  await page.getByRole('button', { name: 'acme-admin' }).click();
  await getButton('Assistant').waitFor();
  await checkAccessibility('shop');
  await page.keyboard.press('Control+l');
  assert.equal(await page.getByRole('listbox').getByRole('option').count(), 3);
  await checkAccessibility('agents');
  await page.keyboard.type('refunds');
  await page.keyboard.press('Enter');
  await messageInput.waitFor();
  await checkAccessibility('welcome');
  await page.keyboard.type('x');
  assert.equal(await messageInput.inputValue(), 'x');

  const resizeHandle = page.getByRole('separator');
  await resizeHandle.hover();
  await page.mouse.down();
  await page.mouse.move(600, 300);
  await page.mouse.up();
  await resizeHandle.press('ArrowLeft');
  assert.equal((await page.getByRole('complementary').boundingBox()).width, 624);
  await page.keyboard.press('Escape');
  await messageInput.waitFor({ state: 'detached' });
}, { user: null });

browserTest('the bundles stay within their size budgets, and nothing is fetched from another origin', async ({ page, getButton, requestedUrls, url, openChat, waitForText }, testContext) => {
  const measureScriptBytes = async () => {
    const scripts = [...new Set(requestedUrls.filter(requestUrl => requestUrl.includes('/ai/') && requestUrl.endsWith('.js')))];
    const sizes = scripts.map(async requestUrl => gzipSync(await (await fetch(requestUrl)).arrayBuffer(), { level: 9 }).length);
    return (await Promise.all(sizes)).reduce((total, length) => total + length);
  };
  await page.goto('/');
  await getButton('Assistant').waitFor();
  const entryBytes = await measureScriptBytes();
  await openChat();
  await getButton('Approvals').click();
  await page.getByRole('link', { name: 'Settings' }).click();
  await waitForText('Usage');
  testContext.diagnostic(`gzipped: ${entryBytes} bytes closed, ${await measureScriptBytes()} with every view`);
  assert.ok(entryBytes < 15_000 && (await measureScriptBytes()) < 150_000, `${entryBytes}`);
  assert.deepEqual(requestedUrls.filter(requestUrl => !requestUrl.startsWith(url)), []);
});

browserTest('an admin sees setup instructions without a provider, and a failing health check hides the launcher', async ({ page, getButton, callApi, waitForText, checkAccessibility }) => {
  await callApi('admin/ai/settings', { enabled: false }, 'PUT');
  await page.goto('/');
  await getButton('Assistant').click();
  await waitForText('No model is set up');
  await checkAccessibility('not-set-up');
  await getButton('Settings').click();
  await page.getByLabel('The assistant is on').check();
  await getButton('Save').click();
  await waitForText('In use: mock');

  await page.route('**/health', route => route.fulfill({ status: 503 }));
  await page.reload();
  await page.evaluate(async () => (await import('/ai/ai.js')).refresh());
  assert.equal(await page.locator('ai-launcher button').count(), 0);
});

browserTest('another user in the same browser sees nothing of the previous user’s conversation', async ({ page, getButton, messageInput, openChat, sendMessage, waitForText, url, model }) => {
  const isConversationHidden = async () => (await page.getByText(/acme secret|Refund order/).count()) === 0;
  await openChat();
  await sendMessage('An acme secret', [refundCallDelta(1001)]);
  await getButton('Confirm').waitFor();
  await messageInput.fill('An unsent acme secret');
  await page.getByLabel('Signed in as').selectOption('globex-admin');
  await waitUntil(isConversationHidden);
  await openChat();
  assert.equal(await messageInput.inputValue(), '');
  await getButton('History').click();
  await waitForText('No chats yet');
  await getButton('Approvals').click();
  await waitForText('Nothing is waiting');
  assert.ok(await isConversationHidden());
  assert.doesNotMatch(await page.evaluate(() => JSON.stringify([sessionStorage, localStorage])), /secret/);

  await page.getByLabel('Signed in as').selectOption('acme-admin');
  await getButton('Confirm').waitFor();
  // Simulates a sign-in in another tab.
  await page.context().addCookies([{ name: 'shop_user', value: 'acme-clerk', url }]);
  await sendMessage('Meant for the first user');
  await waitUntil(isConversationHidden);
  assert.equal(model.requests.length, 1);
});

browserTest('an inline chat uses the host’s headers, strings, page context and cards', async ({ page, sendMessage, model, waitForText, messageInput, checkAccessibility }) => {
  await page.goto('/');
  await page.evaluate(async () => {
    document.querySelector('ai-launcher').remove();
    const { configure } = await import('/ai/ai.js');
    await configure({ headers: async () => ({ authorization: 'Bearer acme-admin' }), strings: { placeholder: 'Frag etwas' } });
    const chat = document.createElement('ai-chat');
    chat.setAttribute('agent', 'orders.support');
    chat.setAttribute('page-context', '{"orderId": 1007}');
    document.querySelector('main').prepend(chat);
  });
  assert.equal(await messageInput.getAttribute('placeholder'), 'Frag etwas');
  await sendMessage('This one', [toolCallDelta('orders.get_order', { id: 1007 })], [textDelta('Here it is.')]);
  await waitForText('Here it is.');
  assert.match(JSON.stringify(model.requests[0]), /looking at order 1007/);
  assert.match(await page.locator('shop-order span').first().textContent(), /Order 1007/);

  const errorMessage = await page.evaluate(async () => {
    const fields = [{ label: 'Carrier', value: '<b>Post</b>' }, { label: 'Weight', value: 2 }];
    for (const [componentId, payload] of [
      ['record', { title: 'Parcel 7', status: 'On its way', fields, link: '/parcels/7', image: 'http://elsewhere.test/a.png' }],
      ['record', { title: 'Parcel 8', link: 'javascript:void 0', image: '/own.png' }],
      ['parcel-map', { stops: 3 }],
    ]) document.querySelector('main').prepend(Object.assign(document.createElement('ai-card'), { card: { componentId, payload } }));
    const { registerCard } = await import('/ai/ai.js');
    return Promise.resolve().then(() => registerCard('approval', 'div')).catch(error => error.message);
  });
  assert.match(errorMessage, /reserved/);
  await waitForText('<b>Post</b>');
  await waitForText('"stops": 3');
  assert.deepEqual([await page.locator('ai-card a').count(), await page.locator('ai-card img').count()], [1, 1]);
  await checkAccessibility('inline-and-cards');
}, { user: null });

browserTest('a bearer header authenticates, and the page states that the model is scripted', async ({ openChat, page, waitForText }) => {
  await openChat('Merchandiser');
  await waitForText('a scripted model gives a demonstration');
  await page.getByRole('button', { name: 'Find mugs' }).click();
  await page.locator('shop-product').getByText('Travel mug').waitFor();
}, { user: null, variables: { AI_BASE_URL: '', AI_MODEL: '' }, context: { extraHTTPHeaders: { authorization: 'Bearer acme-admin' } } });
