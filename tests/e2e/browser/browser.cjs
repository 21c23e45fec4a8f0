// What the console's browser tests share. Each runs in a project's folder, as its user.
const assert = require('node:assert/strict');
const { execFileSync, spawn, spawnSync } = require('node:child_process');
const { once } = require('node:events');
const { createInterface } = require('node:readline');
const { chromium } = require('playwright-core');

const snodo = (...words) => JSON.parse(spawnSync(process.env.SNODO, [...words, '--json']).stdout);

// Starts `snodo dashboard --web`, which on a laptop stays until it is stopped.
async function dashboard() {
  const child = spawn(process.env.SNODO, ['dashboard', '--web', '--json'], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const ended = once(child, 'exit');
  let json = '';
  for await (const line of createInterface(child.stdout)) {
    json += line;
    if (line.startsWith('}') || line.startsWith('{"')) break;
  }
  return { ...JSON.parse(json), stop: () => child.kill('SIGINT') && ended };
}

// Fails if the page throws, breaks its content security policy, or asks another host for anything.
async function inBrowser(test) {
  const browser = await chromium.launch({
    executablePath: execFileSync('sh', ['-c', 'command -v chromium']).toString().trim(),
    args: ['--disable-gpu', '--disable-quic'],
  });
  const context = await browser.newContext({
    viewport: { width: 1280, height: 800 },
    ignoreHTTPSErrors: true,
    reducedMotion: 'reduce',
  });
  context.setDefaultTimeout(60_000);
  const page = await context.newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.stack));
  page.on(
    'console',
    (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on(
    'request',
    (request) => new URL(request.url()).hostname === '127.0.0.1' || faults.push(request.url()),
  );
  try {
    await test(page, (text) => page.getByText(text).filter({ visible: true }).first().waitFor());
    assert.deepEqual(faults, []);
  } catch (error) {
    console.error(error, faults, await page.locator('body').innerText());
    process.exitCode = 1;
  }
  await browser.close();
  process.exit();
}

module.exports = { assert, dashboard, inBrowser, snodo };
