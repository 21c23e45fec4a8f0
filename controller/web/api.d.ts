// What the pages use of proto/snodo/v1, in protobuf's JSON mapping. gateway.cc lists the methods.

/** In decimal. */
type Int64 = string;
/** In base64. */
type Bytes = string;
/** In RFC 3339. */
type Timestamp = string;
/** A value's whole name, such as `SEVERITY_WARN`. */
type Enum = string;

interface Verdict {
  validatorId: string;
  severity: Enum;
  justification: string;
  error: boolean;
  skipped: boolean;
  authorized: boolean;
}

interface Change {
  commit: string;
  insertions: Int64;
  deletions: Int64;
}

interface PendingDecision {
  validatorId: string;
  finding: string;
  proposedModel: string;
  scope: string;
  proposedRuling: Enum;
  proposalReason: string;
  approvalsWanted: number;
}

interface Advice {
  deliberationId: string;
  decisionEtag: Int64;
  status: string;
  decision: string;
  confidence: number;
  dissent: string[];
}

interface Usage {
  role: string;
  model: string;
  validatorId: string;
  calls: Int64;
  pricedCalls: Int64;
  unmeasuredCalls: Int64;
  promptTokens: Int64;
  completionTokens: Int64;
  cost: number;
}

interface Objection {
  id: string;
  about: string;
  text: string;
  blocker: boolean;
}

interface Statement {
  participant: string;
  stage: Enum;
  text: string;
  objections: Objection[];
  confidence?: number;
  rejoinders: { objectionId: string; text: string; resolved: boolean }[];
  accepts: boolean;
  error: string;
}

interface Deliberation {
  id: string;
  status: Enum;
  stage: Enum;
  createTime: Timestamp;
  problem: string;
  submitter: string;
  seats: { name: string; runsOn: string }[];
  synthesizer: string;
  statements: Statement[];
  openSteps: Record<string, string>;
  decision: string;
  confidence: number;
  dissent: { participant: string; objection: Objection; answer: string }[];
  error: string;
  advisedTaskId: string;
  taskId: string;
  usage: { stage: Enum; usage: Usage }[];
}

interface Job {
  id: string;
  title: string;
  outcome: string;
  startTime: Timestamp;
  endTime?: Timestamp;
  usage: Usage[];
}

interface Checkout {
  path: Bytes;
  branch: Bytes;
  subdirectory: Bytes;
  remote?: { name: string };
}

interface Round {
  verdicts: Verdict[];
}

interface Task {
  id: string;
  projectId: string;
  revision: Int64;
  state: Enum;
  stage: Enum;
  createTime: Timestamp;
  updateTime: Timestamp;
  spec: string;
  rewrite?: { authored: string };
  submitter: string;
  checkout: Checkout;
  branch: string;
  rules: Rules;
  handoffRules?: Rules;
  mock: boolean;
  inquiry?: {};
  proposal?: Round;
  review?: Round;
  handoff?: Round;
  retest?: Round;
  change?: Change;
  landing?: Change;
  halt?: { phase: string; reason: string; hint: string };
  deliveryProblem: string;
  pendingDecisions: PendingDecision[];
  decisionEtag: Int64;
  advice?: Advice;
  council?: { deliberationId: string };
  jobs: Job[];
  lane?: { front: boolean; behind: string; setAside: string };
  publication?: { requestUrl: string };
  plan?: { plan: string; entry: string };
}

interface LogLine {
  cursor: Int64;
  time: Timestamp;
  text: Bytes;
  severity: Enum;
}

interface Validator {
  id: string;
  type: string;
  phase: Enum;
  criteria: string[];
  severityCap: Enum;
  model: string;
  tooling?: { testCommand?: string; command?: string };
}

interface Mode {
  id: string;
  name: string;
  description: string;
  tools: string[];
  transitions: { event: string; target: string }[];
  coder: string;
}

interface Rules {
  protocolHash: string;
  mode: Mode;
  validators: Validator[];
  constraints: { id: string; description: string; predicate: Enum; scopePaths: string[] }[];
  protectedPaths: string[];
  policy: Enum;
  execution: { delivery: Enum; approvals: number; maxRecoveryDepth: number };
}

interface Protocol {
  name: string;
  version: string;
  initialMode: string;
  modes: Mode[];
}

interface ProtocolVersion {
  protocolHash: string;
  appliedBy: string;
  applyTime: Timestamp;
  loosenings: string[];
}

interface PlanEntry {
  key: string;
  wave: number;
  status: Enum;
  taskId: string;
  detail: string;
}

interface Plan {
  key: string;
  intent: string;
  waves: { id: number; dependsOn: number[] }[];
  entries: PlanEntry[];
  branch: string;
  phase: Enum;
  currentWave: number;
  submitter: string;
  deliveryProblem: string;
  problems: string[];
  log: LogLine[];
  startTime?: Timestamp;
}

interface WorkerStatus {
  name: string;
  labels: string[];
  slots: number;
  busySlots: number;
  sandboxProblem: string;
  draining: boolean;
  taskIds: string[];
}

interface ConsoleProject {
  id: string;
  displayName: string;
  pendingCount: number;
  attended: boolean;
  mayDecide: boolean;
}

interface TrendDay {
  date: string;
  outcomes: Record<string, number>;
  medianSeconds: number;
  ninetiethPercentileSeconds: number;
  usage: Usage[];
}

/** A line of the audit log. docs/audit.md gives the format. */
interface AuditEvent {
  sequence: number;
  timestamp: string;
  event_type: string;
  event_hash: string;
  data: Record<string, any>;
}

type InProject = { projectId: string };
type Paged = InProject & { pageSize?: number; pageToken?: string };
type Ruling = { requestId: string; taskId: string; decisionEtag: Int64; justification: string };

/** For each method, its request and its response. */
interface Calls {
  DecideTask: [Ruling & { ruling: Enum }, {}];
  DescribeProtocol: [
    InProject & { protocolHash: string; earlierHash: string },
    { protocol: Protocol; rules: Rules[]; differences: { text: string; loosens: boolean }[] },
  ];
  GetCheckpoint: [InProject, { checkpoint: string }];
  GetDeliberation: [InProject & { deliberationId: string }, { deliberation: Deliberation }];
  GetPlan: [InProject & { key: string }, { plan: Plan }];
  GetProtocol: [InProject & { protocolHash: string }, { protocolHash: string; source: Bytes }];
  GetServerStatus: [{}, { version: string; workers: WorkerStatus[] }];
  GetTask: [{ id: string }, { task: Task }];
  GetTaskDiff: [
    { taskId: string; maxLines: number },
    { commit: string; diff: Bytes; omittedLines: Int64 },
  ];
  GetTrends: [
    InProject & { days: number },
    { days: TrendDay[]; medianSeconds: number; eventsUnindexed: Int64 },
  ];
  ListConsoleProjects: [{}, { projects: ConsoleProject[] }];
  ListDeliberations: [Paged, { deliberations: Deliberation[]; nextPageToken: string }];
  ListLanes: [InProject, { lanes: { tasks: Task[] }[] }];
  ListProtocols: [Paged, { versions: ProtocolVersion[]; nextPageToken: string }];
  ListRecentPlans: [
    Paged,
    { plans: { plan: Plan; statuses: Record<string, number> }[]; nextPageToken: string },
  ];
  ListTasks: [Paged & { withPendingDecisions?: boolean }, { tasks: Task[]; nextPageToken: string }];
  RelayApproval: [Ruling, {}];
  SearchEvents: [
    Paged & { taskId?: string; eventType?: string; text?: string },
    {
      lines: Bytes[];
      nextPageToken: string;
      eventCount: Int64;
      eventsLeft: Int64;
      eventsUnindexed: Int64;
    },
  ];
  WhoAmI: [{}, { principal: { name: string }; token?: {} }];
}

interface Streams {
  VerifyAuditLog: [InProject, { verifiedCount: Int64; eventCount: Int64 }];
  WatchProject: [InProject, {}];
  WatchTask: [
    { taskId: string; cursor: Int64 },
    { progress: LogLine[]; task?: Task; waitingReason: string },
  ];
}
