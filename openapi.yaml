openapi: 3.1.0
info:
  title: Statehouse
  description: 'Remote state for Terraform and OpenTofu: the `http` backend below `/state`, and `cloud` and `remote` blocks below `/api/v2`. Below `/api/v1`, a query parameter that an operation does not know is ignored, and named in the header `Statehouse-Ignored-Parameters` and in the answer''s field `ignored_parameters`. To tie a repair, rename, deletion or purge to what you have seen, send the header `Statehouse-Expect: PROJECT/WORKSPACE=STAMP` with the workspace''s `stamp`: if it has another by then, the answer is 409.'
  version: 0.1.0
paths:
  /.well-known/terraform.json:
    get:
      tags:
      - server
      summary: Find the services that clients use
      operationId: server.discovery
      parameters: []
      responses:
        '200':
          description: Done
          content:
            application/json:
              schema:
                type: object
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
      security:
      - {}
  /api/v1/audit:
    get:
      tags:
      - audit
      summary: Read the audit trail
      description: Shows the projects of which the caller is an admin in whole, and the workspaces of which it is an auditor.
      operationId: audit.list
      parameters:
      - name: project
        in: query
        description: Only this project.
        required: false
        schema:
          type: string
      - name: workspace
        in: query
        description: Only this workspace, also under its former names. With or without its project; also a folder, or a glob.
        required: false
        schema:
          type: string
      - name: principal
        in: query
        description: Only this principal, or this person's email or name. Also a prefix such as `oidc:corp`, or a glob.
        required: false
        schema:
          type: string
      - name: kind
        in: query
        description: '`read` for every way in which values leave, `change`, `access` or `refusal`.'
        required: false
        schema:
          type: string
          description: '`read` is every way in which a state''s values leave the server.'
          enum:
          - read
          - change
          - access
          - refusal
      - name: action
        in: query
        description: An action such as `state.write`, a family such as `lock`, or a glob.
        required: false
        schema:
          type: string
      - name: refused
        in: query
        description: Only refusals, or none of them.
        required: false
        schema:
          type: boolean
      - name: since
        in: query
        description: 'From this time on: RFC 3339, a date, or a span before now, like `2h`.'
        required: false
        schema:
          type: string
          format: date-time
      - name: until
        in: query
        description: Before this time.
        required: false
        schema:
          type: string
          format: date-time
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      - name: format
        in: query
        description: '`jsonl` streams every matching entry, one to a line, in place of a page.'
        required: false
        schema:
          type: string
          enum:
          - json
          - jsonl
      responses:
        '200':
          description: Newest first
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_AuditEntry'
            application/x-ndjson:
              schema:
                type: string
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/changes:
    get:
      tags:
      - estate
      summary: List the runs, repairs and deletions of all workspaces
      operationId: estate.changes
      parameters:
      - name: project
        in: query
        description: Only this project.
        required: false
        schema:
          type: string
      - name: prefix
        in: query
        description: Only names that start with this.
        required: false
        schema:
          type: string
      - name: since
        in: query
        description: 'From this time on: RFC 3339, a date, or a span before now, like `1d`.'
        required: false
        schema:
          type: string
          format: date-time
      - name: until
        in: query
        description: Before this time.
        required: false
        schema:
          type: string
          format: date-time
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Newest first
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_WorkspaceChange'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/dependencies:
    get:
      tags:
      - estate
      summary: List which workspaces read which
      operationId: estate.dependencies
      parameters:
      - name: project
        in: query
        description: Only those with an end in this project, or in `PROJECT/PREFIX`.
        required: false
        schema:
          type: string
      - name: producer
        in: query
        description: Only the readers of this workspace.
        required: false
        schema:
          type: string
      - name: consumer
        in: query
        description: Only what this workspace reads.
        required: false
        schema:
          type: string
      - name: broken
        in: query
        description: Only those whose producer is gone.
        required: false
        schema:
          type: boolean
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: By consumer
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Dependency'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/heartbeats:
    post:
      tags:
      - lock
      summary: Say that a run is alive
      description: It vouches for the locks that this credential took under this session, also after the credential expires.
      operationId: lock.heartbeat
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Heartbeat'
        required: true
      responses:
        '200':
          description: Noted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Done'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/inventory:
    get:
      tags:
      - estate
      summary: Count the resource types and client versions in use
      operationId: estate.inventory
      parameters:
      - name: project
        in: query
        description: Only this project, or only its names that start a certain way, as `PROJECT/PREFIX`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: The counts
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Inventory'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/locks:
    get:
      tags:
      - lock
      summary: List the locks that the caller may see
      operationId: lock.list
      parameters:
      - name: project
        in: query
        required: false
        schema:
          type: string
      - name: prefix
        in: query
        required: false
        schema:
          type: string
      - name: search
        in: query
        required: false
        schema:
          type: string
      - name: attention
        in: query
        required: false
        schema:
          type: boolean
      - name: tag
        in: query
        required: false
        schema:
          type: string
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: By project and workspace
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_LockInfo'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/logins:
    get:
      tags:
      - login
      summary: List the caller's own logins
      operationId: login.list
      parameters:
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Newest first
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_LoginInfo'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/logins/{id}:
    delete:
      tags:
      - login
      summary: Revoke a login of the caller's own
      operationId: login.revoke
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      responses:
        '200':
          description: It no longer works
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Done'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/past-workspaces:
    get:
      tags:
      - estate
      summary: List the workspaces that held a state at a past time, each with its version of then
      operationId: estate.past
      parameters:
      - name: at
        in: query
        description: RFC 3339, a date, or a span before now, like `7d`.
        required: true
        schema:
          type: string
          format: date-time
      - name: project
        in: query
        description: Only this project.
        required: false
        schema:
          type: string
      - name: prefix
        in: query
        description: Only names that start with this.
        required: false
        schema:
          type: string
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: By project and name
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_PastWorkspace'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/plans:
    get:
      tags:
      - plan
      summary: List the plans that the caller may see
      operationId: plan.list_all
      parameters:
      - name: project
        in: query
        description: Only this project, or only its names that start a certain way, as `PROJECT/PREFIX`.
        required: false
        schema:
          type: string
      - name: status
        in: query
        description: Only plans with this status, like `pending` or `approved`.
        required: false
        schema:
          $ref: '#/components/schemas/PlanStatus'
      - name: commit
        in: query
        description: Only plans of this commit, by the author's word or the CI system's. Its start is enough.
        required: false
        schema:
          type: string
      - name: waiting
        in: query
        description: Only plans that wait for your approval.
        required: false
        schema:
          type: boolean
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Newest first
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_StoredPlan'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects:
    get:
      tags:
      - project
      summary: List the projects that the caller may browse
      operationId: project.list
      parameters:
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: By name
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Project'
        default:
          $ref: '#/components/responses/Problem'
    post:
      tags:
      - project
      summary: Create a project
      description: Needs a server admin.
      operationId: project.create
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewProject'
        required: true
      responses:
        '201':
          description: The project
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Project'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}:
    get:
      tags:
      - project
      summary: Read a project
      operationId: project.read
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      responses:
        '200':
          description: The project
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Project'
        default:
          $ref: '#/components/responses/Problem'
    delete:
      tags:
      - project
      summary: Delete an empty project, with its tokens
      description: Needs `admin` on the whole project.
      operationId: project.delete
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      responses:
        '200':
          description: Deleted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Done'
        default:
          $ref: '#/components/responses/Problem'
    patch:
      tags:
      - project
      summary: Change a project's settings
      description: Needs `admin` on the whole project.
      operationId: project.update
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ProjectSettings'
        required: true
      responses:
        '200':
          description: The project
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Project'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/definition:
    get:
      tags:
      - project
      summary: Read all of a project's set-up
      description: Needs `admin` on the whole project. The answer holds no secret.
      operationId: project.export
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      responses:
        '200':
          description: The definition
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Definition'
        default:
          $ref: '#/components/responses/Problem'
    put:
      tags:
      - project
      summary: Make a project's set-up match a definition, in one transaction
      description: |-
        Needs `admin` on the whole project, and not through a login or an exchanged token. A dry run is also open to those,
        and to an auditor of the whole project. For a server admin, it creates a project that does not exist.
      operationId: project.apply
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ApplyDefinition'
        required: true
      responses:
        '200':
          description: The difference
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AppliedDefinition'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/freeze:
    post:
      tags:
      - workspace
      summary: Freeze the workspaces that match a glob
      description: Needs `admin` on each one that the caller may browse. One that is created later is not frozen.
      operationId: workspace.freeze_matching
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/MatchingFreeze'
        required: true
      responses:
        '200':
          description: What matched
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FreezeChange'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/grants:
    get:
      tags:
      - grant
      summary: List a project's grants
      operationId: grant.list
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: By ID
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Grant'
        default:
          $ref: '#/components/responses/Problem'
    post:
      tags:
      - grant
      summary: Grant a role to whoever has certain claims
      description: If the same grant exists, the answer is that one.
      operationId: grant.create
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewGrant'
        required: true
      responses:
        '201':
          description: The grant
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AddedGrant'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/grants/{id}:
    delete:
      tags:
      - grant
      summary: Remove a grant
      description: It holds from the next request on every replica, for exchanged tokens and lock grace too.
      operationId: grant.delete
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      responses:
        '200':
          description: The grant that was removed
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RemovedGrant'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/policies:
    get:
      tags:
      - policy
      summary: List a project's policies
      operationId: policy.list
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: By name
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Policy'
        default:
          $ref: '#/components/responses/Problem'
    post:
      tags:
      - policy
      summary: Add or replace a policy
      description: One that does not compile is refused with its line.
      operationId: policy.create
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewPolicy'
        required: true
      responses:
        '201':
          description: The policy
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AddedPolicy'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/policies/{name}:
    delete:
      tags:
      - policy
      summary: Remove a policy
      operationId: policy.delete
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: name
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: Removed
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Policy'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/protections:
    get:
      tags:
      - protection
      summary: List a project's protections
      operationId: protection.list
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Oldest first
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Protection'
        default:
          $ref: '#/components/responses/Problem'
    post:
      tags:
      - protection
      summary: Protect the workspaces that match a glob
      description: They then change only through an approved plan. Where several protections match, all of them hold.
      operationId: protection.create
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewProtection'
        required: true
      responses:
        '201':
          description: The protection
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AddedProtection'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/protections/{id}:
    delete:
      tags:
      - protection
      summary: Remove a protection
      operationId: protection.delete
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      responses:
        '200':
          description: Removed
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Protection'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/retention:
    post:
      tags:
      - retention
      summary: Apply a project's retention policy now
      description: Needs `admin` on the whole project. Servers also apply it every ten minutes.
      operationId: retention.run
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RetentionRun'
        required: true
      responses:
        '200':
          description: The versions removed
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RetentionReport'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/secrets/find:
    post:
      tags:
      - secret
      summary: Find a secret in a project's history
      description: Needs `admin` on the whole project. Each request searches for about a second. Repeat it until `next_cursor` is null.
      operationId: secret.find
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SecretSearch'
        required: true
      responses:
        '200':
          description: What holds it
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SecretFindings'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/secrets/redact:
    post:
      tags:
      - secret
      summary: Replace a secret with a marker, for good
      description: Needs `admin` on the whole project. It changes only what the request names, and never a current state.
      operationId: secret.redact
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Redaction'
        required: true
      responses:
        '200':
          description: What changed
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Redacted'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/tokens:
    get:
      tags:
      - token
      summary: List a project's tokens
      operationId: token.list
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Newest first
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Token'
        default:
          $ref: '#/components/responses/Problem'
    post:
      tags:
      - token
      summary: Create a token
      operationId: token.create
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewToken'
        required: true
      responses:
        '201':
          description: The token, shown this once
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/IssuedToken'
        default:
          $ref: '#/components/responses/Problem'
    delete:
      tags:
      - token
      summary: Revoke every token that a principal created, and every token that those created
      description: The principal's exchanged tokens stop working in this project.
      operationId: token.revoke_by_creator
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: created_by
        in: query
        description: A principal, as a token's `created_by` shows it.
        required: true
        schema:
          type: string
      responses:
        '200':
          description: Revoked
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Revoked'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/tokens/{id}:
    delete:
      tags:
      - token
      summary: Revoke a token
      operationId: token.revoke
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      responses:
        '200':
          description: Revoked
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Revoked'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/unfreeze:
    post:
      tags:
      - workspace
      summary: End the freezes of the workspaces that match a glob
      description: Needs `admin` on each one that the caller may browse.
      operationId: workspace.unfreeze_matching
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/MatchingUnfreeze'
        required: true
      responses:
        '200':
          description: What matched
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FreezeChange'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/webhooks:
    get:
      tags:
      - webhook
      summary: List a project's webhooks
      operationId: webhook.list
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Oldest first
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Webhook'
        default:
          $ref: '#/components/responses/Problem'
    post:
      tags:
      - webhook
      summary: Add a webhook
      operationId: webhook.create
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewWebhook'
        required: true
      responses:
        '201':
          description: The webhook, with its secret, shown this once
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CreatedWebhook'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/webhooks/{id}:
    delete:
      tags:
      - webhook
      summary: Remove a webhook, with its log and the events that it has not received
      operationId: webhook.delete
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      responses:
        '200':
          description: Removed
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Webhook'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/webhooks/{id}/deliveries:
    get:
      tags:
      - webhook
      summary: Read a webhook's delivery log
      operationId: webhook.deliveries
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Newest first, for 30 days
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Delivery'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/webhooks/{id}/test:
    post:
      tags:
      - webhook
      summary: Send a test event, once
      operationId: webhook.test
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      responses:
        '200':
          description: How it went
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Delivery'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces:
    get:
      tags:
      - workspace
      summary: List a project's workspaces
      operationId: workspace.list
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: prefix
        in: query
        required: false
        schema:
          type: string
      - name: deleted
        in: query
        required: false
        schema:
          type: boolean
      - name: locked
        in: query
        required: false
        schema:
          type: boolean
      - name: search
        in: query
        required: false
        schema:
          type: string
      - name: attention
        in: query
        required: false
        schema:
          type: boolean
      - name: tag
        in: query
        required: false
        schema:
          type: string
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: By name
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_WorkspaceInfo'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}:
    get:
      tags:
      - workspace
      summary: Read a workspace
      operationId: workspace.read
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      responses:
        '200':
          description: The workspace
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WorkspaceInfo'
        default:
          $ref: '#/components/responses/Problem'
    put:
      tags:
      - workspace
      summary: Create a workspace that holds no state yet
      description: Needs `writer`. A `cloud` block whose workspace is named by `TF_WORKSPACE` needs this first.
      operationId: workspace.create
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewWorkspace'
        required: true
      responses:
        '200':
          description: The workspace
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WorkspaceInfo'
        default:
          $ref: '#/components/responses/Problem'
    delete:
      tags:
      - workspace
      summary: Delete a workspace, keeping its history
      description: Needs `writer` if the state is provably empty, and otherwise `admin`.
      operationId: workspace.delete
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: purge
        in: query
        description: 'Admin: remove a deleted workspace''s history now, or free the old name of a renamed one.'
        required: false
        schema:
          type: boolean
      - name: expect_version
        in: query
        description: Refuse unless this is still the current version; 0 for none.
        required: false
        schema:
          type: integer
          format: int64
      - name: reason
        in: query
        description: For the audit trail.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Deleted
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Done'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/blame:
    get:
      tags:
      - version
      summary: List the versions that touched a resource
      operationId: version.blame
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: address
        in: query
        description: An instance, a resource, a module, or `output.NAME`.
        required: true
        schema:
          type: string
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Newest first
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Blame'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/dependencies:
    put:
      tags:
      - workspace
      summary: Say which workspaces this one reads through Terragrunt
      description: Needs `writer`. It replaces what the workspace has declared before, and gives no access.
      operationId: workspace.dependencies
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DeclaredDependencies'
        required: true
      responses:
        '200':
          description: As they are recorded
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DeclaredDependencies'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/diff:
    get:
      tags:
      - version
      summary: Compare two versions
      operationId: version.diff
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: from
        in: query
        description: A version; 0 is the empty state. Unless given, the one before `to`, or 0 if the workspace stood deleted then.
        required: false
        schema:
          type: integer
          format: int64
      - name: to
        in: query
        description: A version. The latest unless given.
        required: false
        schema:
          type: integer
          format: int64
      - name: values
        in: query
        description: Show values, which needs `reader` and is audited. Sensitive ones stay masked.
        required: false
        schema:
          type: boolean
      responses:
        '200':
          description: By address
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/VersionDiff'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/dismissal:
    put:
      tags:
      - shared_object
      summary: Call a shared object's alarm false, for one of its owners
      description: Needs `admin`. The object leaves the list once each of its owners has done so, and returns if it gets another owner.
      operationId: shared_object.dismiss
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewDismissal'
        required: true
      responses:
        '200':
          description: Dismissed
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Done'
        default:
          $ref: '#/components/responses/Problem'
    delete:
      tags:
      - shared_object
      summary: Raise a dismissed alarm again
      description: Needs `admin`.
      operationId: shared_object.reinstate
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: address
        in: query
        description: The instance, as the list of shared objects prints it.
        required: true
        schema:
          type: string
      responses:
        '200':
          description: Not dismissed
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Done'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/drift-reports:
    get:
      tags:
      - drift
      summary: List a workspace's drift reports
      operationId: drift.list
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: The latest hundred, newest first
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_DriftReport'
        default:
          $ref: '#/components/responses/Problem'
    post:
      tags:
      - drift
      summary: Report what a refresh found
      description: Needs `planner`.
      operationId: drift.submit
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewDriftReport'
        required: true
      responses:
        '201':
          description: The report
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DriftReport'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/freeze:
    put:
      tags:
      - workspace
      summary: Freeze a workspace
      description: Needs `admin`. New locks and unlocked writes get 423 with the reason; repairs still work.
      operationId: workspace.freeze
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewFreeze'
        required: true
      responses:
        '200':
          description: The workspace
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WorkspaceInfo'
        default:
          $ref: '#/components/responses/Problem'
    delete:
      tags:
      - workspace
      summary: End a freeze
      description: Needs `admin`.
      operationId: workspace.unfreeze
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: reason
        in: query
        description: For the audit trail.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Not frozen
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Done'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/lock:
    get:
      tags:
      - lock
      summary: Read a workspace's lock
      operationId: lock.read
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      responses:
        '200':
          description: The lock; 404 if there is none
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LockInfo'
        default:
          $ref: '#/components/responses/Problem'
    delete:
      tags:
      - lock
      summary: Force a lock open
      description: Needs its holder or an `admin`.
      operationId: lock.force_release
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: id
        in: query
        description: The lock's ID, so that a later run's lock is never released by mistake.
        required: true
        schema:
          type: string
      - name: reason
        in: query
        description: For the audit trail.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: That lock is not held
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Done'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/move:
    post:
      tags:
      - workspace
      summary: Move instances to another workspace
      description: Needs `admin` on both. One transaction appends a version to each.
      operationId: workspace.move_out
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Move'
        required: true
      responses:
        '200':
          description: What moved
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Moved'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/outputs:
    get:
      tags:
      - outputs
      summary: List the current state's outputs
      operationId: outputs.list
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: values
        in: query
        description: Show values, which needs `reader` and is audited. Sensitive ones stay masked.
        required: false
        schema:
          type: boolean
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: By name
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_OutputInfo'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/overrides:
    post:
      tags:
      - override
      summary: Get the pass to lock a protected workspace without a plan
      description: Needs `admin`. Each lock that is taken with it is audited and announced.
      operationId: override.create
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewOverride'
        required: true
      responses:
        '200':
          description: The session has its pass
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Done'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/plans:
    get:
      tags:
      - plan
      summary: List a workspace's plans
      operationId: plan.list
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: status
        in: query
        description: Only plans with this status, like `pending` or `approved`.
        required: false
        schema:
          $ref: '#/components/schemas/PlanStatus'
      - name: commit
        in: query
        description: Only plans of this commit, by the author's word or the CI system's. Its start is enough.
        required: false
        schema:
          type: string
      - name: waiting
        in: query
        description: Only plans that wait for your approval.
        required: false
        schema:
          type: boolean
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Newest first
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_StoredPlan'
        default:
          $ref: '#/components/responses/Problem'
    post:
      tags:
      - plan
      summary: Store a plan, and judge it
      description: Needs `planner`. A plan that is denied is stored too.
      operationId: plan.create
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewPlan'
        required: true
      responses:
        '201':
          description: Its review
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PlanReview'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/plans/{id}:
    get:
      tags:
      - plan
      summary: Read a plan's review
      operationId: plan.read
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      - name: values
        in: query
        description: Show values, which needs `reader` and is audited. Sensitive ones stay masked.
        required: false
        schema:
          type: boolean
      responses:
        '200':
          description: Its review
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PlanReview'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/plans/{id}/approve:
    post:
      tags:
      - plan
      summary: Approve a plan
      description: Needs `admin` or an approver's right, and is refused to the author and to tokens that come from the author.
      operationId: plan.approve
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewDecision'
        required: true
      responses:
        '200':
          description: The plan
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StoredPlan'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/plans/{id}/file:
    get:
      tags:
      - plan
      summary: Download a plan's file
      description: Needs `reader`. Nothing in it is masked.
      operationId: plan.file
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      responses:
        '200':
          description: The exact bytes
          content:
            application/octet-stream: {}
        default:
          $ref: '#/components/responses/Problem'
    delete:
      tags:
      - plan
      summary: Remove a plan's file and values for good
      description: Needs `admin`. Its record stays.
      operationId: plan.purge
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      responses:
        '200':
          description: The plan
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StoredPlan'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/plans/{id}/finish:
    post:
      tags:
      - plan
      summary: Report how the apply's client ended
      description: Needs `writer`. Only the run that applied the plan is heard, and only once.
      operationId: plan.finish
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RunReport'
        required: true
      responses:
        '200':
          description: The plan
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StoredPlan'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/plans/{id}/json:
    get:
      tags:
      - plan
      summary: Download a plan's JSON
      description: Needs `reader`. Nothing in it is masked.
      operationId: plan.json
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      responses:
        '200':
          description: As the policies get it
          content:
            application/json:
              schema:
                type: object
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/plans/{id}/reject:
    post:
      tags:
      - plan
      summary: Reject a plan for good
      description: Needs `admin`, an approver's right, or its author.
      operationId: plan.reject
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewDecision'
        required: true
      responses:
        '200':
          description: The plan
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StoredPlan'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/plans/{id}/try-policy:
    post:
      tags:
      - policy
      summary: Try a policy on a stored plan
      description: It changes nothing.
      operationId: policy.try
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PolicyDraft'
        required: true
      responses:
        '200':
          description: What it would say
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PolicyTrial'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/plans/{id}/verify:
    post:
      tags:
      - plan
      summary: Get the pass to apply an approved plan
      description: |-
        Needs `writer`. The body is what the caller's own `show -json` prints for the plan's file, and must be what was
        reviewed. The plan is used up when the lock is taken.
      operationId: plan.verify
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      - name: session
        in: query
        description: The session under which this credential will ask for the lock.
        required: true
        schema:
          type: string
          format: uuid
      requestBody:
        content:
          application/json:
            schema:
              type: object
        required: true
      responses:
        '200':
          description: The session has its pass
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Done'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/refused-writes:
    get:
      tags:
      - refused
      summary: List refused writes
      operationId: refused.list
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Newest first
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_RefusedWrite'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/refused-writes/{id}:
    delete:
      tags:
      - refused
      summary: Discard a refused write for good
      description: Needs `admin`.
      operationId: refused.discard
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      - name: reason
        in: query
        description: For the audit trail.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Discarded
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Done'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/refused-writes/{id}/diff:
    get:
      tags:
      - refused
      summary: Compare the current state with a refused write
      operationId: refused.diff
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      - name: values
        in: query
        description: Show values, which needs `reader` and is audited. Sensitive ones stay masked.
        required: false
        schema:
          type: boolean
      responses:
        '200':
          description: What promoting it would change
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Diff'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/refused-writes/{id}/merge:
    post:
      tags:
      - refused
      summary: Merge a refused write into the current state
      description: Needs `admin`. A dry run lists the conflicts. While one is not settled, the merge itself is 409.
      operationId: refused.merge
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Merge'
        required: true
      responses:
        '200':
          description: What changed
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Merged'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/refused-writes/{id}/promote:
    post:
      tags:
      - refused
      summary: Make a refused write the current state
      description: Needs `admin`. It works as a rollback does.
      operationId: refused.promote
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Repair'
        required: true
      responses:
        '200':
          description: What changed
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Repaired'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/refused-writes/{id}/state:
    get:
      tags:
      - refused
      summary: Read a refused write's exact bytes
      description: Needs `reader`.
      operationId: refused.state
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      responses:
        '200':
          description: The state
          content:
            application/json:
              schema:
                type: object
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/reindex:
    post:
      tags:
      - workspace
      summary: Rebuild a workspace's part of the search index
      description: Needs `admin`.
      operationId: workspace.reindex
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      responses:
        '200':
          description: Rebuilt
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Reindexed'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/rename:
    post:
      tags:
      - workspace
      summary: Rename a workspace, with its history
      description: Needs `admin` on both names. The old name then answers 409.
      operationId: workspace.rename
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Rename'
        required: true
      responses:
        '200':
          description: The workspace
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WorkspaceInfo'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/restore:
    post:
      tags:
      - workspace
      summary: Restore a deleted workspace
      description: Needs `admin`.
      operationId: workspace.restore
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: reason
        in: query
        description: Why, for the audit trail.
        required: false
        schema:
          type: string
      - name: allow_redacted
        in: query
        description: Restore it although it holds a marker where a secret was.
        required: false
        schema:
          type: boolean
      responses:
        '200':
          description: The workspace
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WorkspaceInfo'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/rollback:
    post:
      tags:
      - workspace
      summary: Roll back
      description: Needs `admin`. Appends the chosen version's bytes under a new serial. An ambiguous serial is 409, and lists the `versions`.
      operationId: workspace.rollback
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Rollback'
        required: true
      responses:
        '200':
          description: What changed
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Repaired'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/tags:
    patch:
      tags:
      - workspace
      summary: Add and remove tags
      description: Needs `writer`. Tags never give access.
      operationId: workspace.tag
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/TagChange'
        required: true
      responses:
        '200':
          description: The workspace
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WorkspaceInfo'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/timeline:
    get:
      tags:
      - workspace
      summary: List a workspace's runs, repairs, deletions and renames
      operationId: workspace.timeline
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: since
        in: query
        description: 'From this time on: RFC 3339, a date, or a span before now, like `1d`.'
        required: false
        schema:
          type: string
          format: date-time
      - name: until
        in: query
        description: Before this time.
        required: false
        schema:
          type: string
          format: date-time
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Newest first
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_WorkspaceChange'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/versions:
    get:
      tags:
      - version
      summary: List versions
      operationId: version.list
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: serial
        in: query
        description: Only versions with this serial.
        required: false
        schema:
          type: integer
          format: int64
      - name: run
        in: query
        description: Only the versions of the run that wrote this one.
        required: false
        schema:
          type: integer
          format: int64
      - name: since
        in: query
        description: 'From this time on: RFC 3339, a date, or a span before now, like `2h`.'
        required: false
        schema:
          type: string
          format: date-time
      - name: until
        in: query
        description: Before this time.
        required: false
        schema:
          type: string
          format: date-time
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Newest first
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_VersionInfo'
        default:
          $ref: '#/components/responses/Problem'
    post:
      tags:
      - version
      summary: Upload a state file, keeping its serial and lineage
      description: Needs `writer`, and the file must follow the current state. `force` and `verbatim` need `admin`.
      operationId: version.upload
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: force
        in: query
        description: 'Admin: replace the state whatever it holds, under a serial above all earlier ones.'
        required: false
        schema:
          type: boolean
      - name: verbatim
        in: query
        description: 'Admin: append these exact bytes whatever their serial and lineage, as an import of history does.'
        required: false
        schema:
          type: boolean
      - name: refuse_stale
        in: query
        description: Refuse a file that was made from an earlier version, and would undo what was written since (`stale_state`).
        required: false
        schema:
          type: boolean
      - name: expect_version
        in: query
        description: Refuse unless this is still the current version; 0 for none.
        required: false
        schema:
          type: integer
          format: int64
      - name: written_at
        in: query
        description: 'With `verbatim`: when the state was first written.'
        required: false
        schema:
          type: string
          format: date-time
      - name: reason
        in: query
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              type: object
        required: true
      responses:
        '200':
          description: It is the current version already
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/VersionInfo'
        '201':
          description: The new version
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/VersionInfo'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/versions/{version}:
    get:
      tags:
      - version
      summary: Read what is recorded about a version
      operationId: version.read
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: version
        in: path
        description: A number, or `latest` for the current version.
        required: true
        schema:
          type: string
          pattern: ^(-?[0-9]+|latest)$
      responses:
        '200':
          description: The version
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/VersionInfo'
        default:
          $ref: '#/components/responses/Problem'
    delete:
      tags:
      - version
      summary: Purge a version for good
      description: Needs `admin`. The versions built on it are rebuilt, and still read.
      operationId: version.purge
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: version
        in: path
        description: A number, or `latest` for the current version.
        required: true
        schema:
          type: string
          pattern: ^(-?[0-9]+|latest)$
      - name: dry_run
        in: query
        description: Report, and change nothing.
        required: false
        schema:
          type: boolean
      - name: reason
        in: query
        description: For the audit trail.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Purged
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Purged'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/versions/{version}/resources:
    get:
      tags:
      - version
      summary: List a version's instances
      operationId: version.resources
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: version
        in: path
        description: A number, or `latest` for the current version.
        required: true
        schema:
          type: string
          pattern: ^(-?[0-9]+|latest)$
      - name: search
        in: query
        description: Only addresses that hold this text.
        required: false
        schema:
          type: string
      - name: values
        in: query
        description: Show values, which needs `reader` and is audited. Sensitive ones stay masked.
        required: false
        schema:
          type: boolean
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: In the state's order
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_InstanceInfo'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/projects/{project}/workspaces/{workspace}/versions/{version}/state:
    get:
      tags:
      - version
      summary: Read a version's exact bytes
      description: Needs `reader`.
      operationId: version.state
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      - name: workspace
        in: path
        description: With `/` written as `%2F`.
        required: true
        schema:
          type: string
      - name: version
        in: path
        description: A number, or `latest` for the current version.
        required: true
        schema:
          type: string
          pattern: ^(-?[0-9]+|latest)$
      responses:
        '200':
          description: The state
          content:
            application/json:
              schema:
                type: object
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/search:
    get:
      tags:
      - estate
      summary: Search the current states
      description: With `where`, a page may be short or empty and still have a `next_cursor`.
      operationId: estate.search
      parameters:
      - name: id
        in: query
        description: An exact `id` or `arn`. It covers the workspaces where you are a reader, and is audited.
        required: false
        schema:
          type: string
      - name: address
        in: query
        description: An address. A resource or a module stands for all that is in it. A resource is also found inside modules.
        required: false
        schema:
          type: string
      - name: type
        in: query
        description: A resource type, like `aws_vpc`.
        required: false
        schema:
          type: string
      - name: provider
        in: query
        description: Like `aws` or `hashicorp/aws`.
        required: false
        schema:
          type: string
      - name: module
        in: query
        description: Like `module.net` or `net`, with the modules inside it.
        required: false
        schema:
          type: string
      - name: project
        in: query
        description: Only this project, or only its names that start a certain way, as `PROJECT/PREFIX`.
        required: false
        schema:
          type: string
      - name: where
        in: query
        description: An attribute's value as `PATH=VALUE`, like `acl=public-read`. May be given several times. It covers the workspaces where you are a reader, and is audited.
        required: false
        schema:
          type: array
          items:
            type: string
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: By project, workspace and address
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Found'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/shared-objects:
    get:
      tags:
      - estate
      summary: List the real objects that are managed more than once
      description: It covers the workspaces where the caller is a `reader`, and is audited.
      operationId: estate.shared_objects
      parameters:
      - name: project
        in: query
        description: Only those with an owner in this project, or in `PROJECT/PREFIX`.
        required: false
        schema:
          type: string
      - name: dismissed
        in: query
        description: List the alarms that were dismissed as false, in place of the others.
        required: false
        schema:
          type: boolean
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: By their first owner
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_SharedObject'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/tokens:
    get:
      tags:
      - token
      summary: List exchanged tokens
      operationId: token.list_exchanged
      parameters:
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Until two days after they expire
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_ExchangedToken'
        default:
          $ref: '#/components/responses/Problem'
    delete:
      tags:
      - token
      summary: Revoke every token that a principal created or exchanged, in all projects
      operationId: token.revoke_everywhere
      parameters:
      - name: created_by
        in: query
        description: A principal, as a token's `created_by` shows it.
        required: true
        schema:
          type: string
      responses:
        '200':
          description: Revoked
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Revoked'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/tokens/{id}:
    delete:
      tags:
      - token
      summary: Revoke an exchanged token
      operationId: token.revoke_exchanged
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          format: uuid
      responses:
        '200':
          description: Revoked
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Revoked'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/whoami:
    get:
      tags:
      - identity
      summary: Show the caller, its roles and its latest refusals
      description: A 401 says exactly what is wrong with the credential.
      operationId: identity.read
      responses:
        '200':
          description: The caller
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Whoami'
        default:
          $ref: '#/components/responses/Problem'
  /api/v1/workspaces:
    get:
      tags:
      - workspace
      summary: List the workspaces that the caller may browse
      operationId: workspace.list_all
      parameters:
      - name: project
        in: query
        required: false
        schema:
          type: string
      - name: prefix
        in: query
        description: Only names that start with this.
        required: false
        schema:
          type: string
      - name: deleted
        in: query
        description: Include deleted workspaces.
        required: false
        schema:
          type: boolean
      - name: locked
        in: query
        description: Only workspaces that are locked.
        required: false
        schema:
          type: boolean
      - name: search
        in: query
        description: Only names that hold this text, in any case. It may start with the project's name and a `/`.
        required: false
        schema:
          type: string
      - name: attention
        in: query
        description: Only workspaces with a stale or silent lock, a refused write, a freeze, or drift at their last check.
        required: false
        schema:
          type: boolean
      - name: tag
        in: query
        description: Only workspaces with all of these tags, like `app,env=prod`. A key alone matches any value.
        required: false
        schema:
          type: string
      - name: limit
        in: query
        description: 'Items on a page: 100 unless given, and never more than 1000.'
        required: false
        schema:
          type: integer
          format: int32
          minimum: 1
      - name: cursor
        in: query
        description: The previous page's `next_cursor`.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: By project and name
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_WorkspaceInfo'
        default:
          $ref: '#/components/responses/Problem'
  /api/v2/account/details:
    get:
      tags:
      - cloud
      summary: Show the caller
      operationId: cloud.identity.read
      parameters: []
      responses:
        '200':
          description: Done
          content:
            application/vnd.api+json:
              schema:
                type: object
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
  /api/v2/organizations/{organization}/entitlement-set:
    get:
      tags:
      - cloud
      summary: Check that the caller has a role in a project
      operationId: cloud.project.read
      parameters:
      - name: organization
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: Done
          content:
            application/vnd.api+json:
              schema:
                type: object
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
  /api/v2/organizations/{organization}/projects:
    get:
      tags:
      - cloud
      summary: Get the ID for a block's `project`, given as `filter[names]`
      operationId: cloud.project.label
      parameters:
      - name: organization
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: Done
          content:
            application/vnd.api+json:
              schema:
                type: object
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
  /api/v2/organizations/{organization}/workspaces:
    get:
      tags:
      - cloud
      summary: List workspaces
      operationId: cloud.workspace.list
      parameters:
      - name: organization
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: Done
          content:
            application/vnd.api+json:
              schema:
                type: object
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
    post:
      tags:
      - cloud
      summary: Create a workspace without a state
      operationId: cloud.workspace.create
      parameters:
      - name: organization
        in: path
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/vnd.api+json:
            schema:
              type: object
      responses:
        '201':
          description: Done
          content:
            application/vnd.api+json:
              schema:
                type: object
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
  /api/v2/organizations/{organization}/workspaces/{name}:
    get:
      tags:
      - cloud
      summary: Read a workspace, and with `include=outputs` its outputs
      operationId: cloud.workspace.read
      parameters:
      - name: organization
        in: path
        required: true
        schema:
          type: string
      - name: name
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: Done
          content:
            application/vnd.api+json:
              schema:
                type: object
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
    delete:
      tags:
      - cloud
      summary: Delete a workspace, keeping its history
      operationId: cloud.workspace.delete
      parameters:
      - name: organization
        in: path
        required: true
        schema:
          type: string
      - name: name
        in: path
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/vnd.api+json:
            schema:
              type: object
      responses:
        '204':
          description: Done
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
    patch:
      tags:
      - cloud
      summary: Add tags, or set the project. Other settings are not kept
      operationId: cloud.workspace.update
      parameters:
      - name: organization
        in: path
        required: true
        schema:
          type: string
      - name: name
        in: path
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/vnd.api+json:
            schema:
              type: object
      responses:
        '200':
          description: Done
          content:
            application/vnd.api+json:
              schema:
                type: object
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
  /api/v2/organizations/{organization}/workspaces/{name}/actions/safe-delete:
    post:
      tags:
      - cloud
      summary: Delete a workspace whose state is provably empty
      operationId: cloud.workspace.safe_delete
      parameters:
      - name: organization
        in: path
        required: true
        schema:
          type: string
      - name: name
        in: path
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/vnd.api+json:
            schema:
              type: object
      responses:
        '204':
          description: Done
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
  /api/v2/ping:
    get:
      tags:
      - cloud
      summary: Learn the API's version
      operationId: cloud.server.ping
      parameters: []
      responses:
        '204':
          description: Done
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
      security:
      - {}
  /api/v2/state-version-outputs/{output}:
    get:
      tags:
      - cloud
      summary: Read an output, even a sensitive one
      operationId: cloud.outputs.read_one
      parameters:
      - name: output
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: Done
          content:
            application/vnd.api+json:
              schema:
                type: object
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
  /api/v2/state-versions:
    get:
      tags:
      - cloud
      summary: List the versions of `filter[workspace][name]` in `filter[organization][name]`
      operationId: cloud.version.list
      parameters: []
      responses:
        '200':
          description: Done
          content:
            application/vnd.api+json:
              schema:
                type: object
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
  /api/v2/state-versions/{version}:
    get:
      tags:
      - cloud
      summary: Describe a version
      operationId: cloud.version.read
      parameters:
      - name: version
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: Done
          content:
            application/vnd.api+json:
              schema:
                type: object
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
  /api/v2/state-versions/{version}/download:
    get:
      tags:
      - cloud
      summary: Read a version's exact bytes
      operationId: cloud.state.read
      parameters:
      - name: version
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: Done
          content:
            application/octet-stream:
              schema:
                type: object
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
  /api/v2/state-versions/{version}/outputs:
    get:
      tags:
      - cloud
      summary: List the outputs of a version that is the current one
      operationId: cloud.outputs.read_by_id
      parameters:
      - name: version
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: Done
          content:
            application/vnd.api+json:
              schema:
                type: object
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
  /api/v2/workspaces/{id}:
    get:
      tags:
      - cloud
      summary: Read a workspace by its ID
      operationId: cloud.workspace.read_by_id
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: Done
          content:
            application/vnd.api+json:
              schema:
                type: object
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
    delete:
      tags:
      - cloud
      summary: Delete a workspace by its ID
      operationId: cloud.workspace.delete_by_id
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/vnd.api+json:
            schema:
              type: object
      responses:
        '204':
          description: Done
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
    patch:
      tags:
      - cloud
      summary: Update a workspace by its ID
      operationId: cloud.workspace.update_by_id
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/vnd.api+json:
            schema:
              type: object
      responses:
        '200':
          description: Done
          content:
            application/vnd.api+json:
              schema:
                type: object
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
  /api/v2/workspaces/{id}/actions/force-unlock:
    post:
      tags:
      - cloud
      summary: Force the lock open
      operationId: cloud.lock.force_release
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/vnd.api+json:
            schema:
              type: object
      responses:
        '200':
          description: Done
          content:
            application/vnd.api+json:
              schema:
                type: object
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
  /api/v2/workspaces/{id}/actions/lock:
    post:
      tags:
      - cloud
      summary: Take the lock
      operationId: cloud.lock.acquire
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/vnd.api+json:
            schema:
              type: object
      responses:
        '200':
          description: Done
          content:
            application/vnd.api+json:
              schema:
                type: object
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
  /api/v2/workspaces/{id}/actions/safe-delete:
    post:
      tags:
      - cloud
      summary: Delete an empty workspace by its ID
      operationId: cloud.workspace.safe_delete_by_id
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/vnd.api+json:
            schema:
              type: object
      responses:
        '204':
          description: Done
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
  /api/v2/workspaces/{id}/actions/unlock:
    post:
      tags:
      - cloud
      summary: Release the caller's own lock
      operationId: cloud.lock.release
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/vnd.api+json:
            schema:
              type: object
      responses:
        '200':
          description: Done
          content:
            application/vnd.api+json:
              schema:
                type: object
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
  /api/v2/workspaces/{id}/current-state-version:
    get:
      tags:
      - cloud
      summary: Describe the current version. 404 means that there is no state
      operationId: cloud.version.read_current
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: Done
          content:
            application/vnd.api+json:
              schema:
                type: object
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
  /api/v2/workspaces/{id}/current-state-version-outputs:
    get:
      tags:
      - cloud
      summary: List the outputs
      operationId: cloud.outputs.read
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: Done
          content:
            application/vnd.api+json:
              schema:
                type: object
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
  /api/v2/workspaces/{id}/relationships/tags:
    get:
      tags:
      - cloud
      summary: List the keys of its tags
      operationId: cloud.tag.list
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: Done
          content:
            application/vnd.api+json:
              schema:
                type: object
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
    post:
      tags:
      - cloud
      summary: Add plain tags
      operationId: cloud.tag.add
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/vnd.api+json:
            schema:
              type: object
      responses:
        '204':
          description: Done
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
    delete:
      tags:
      - cloud
      summary: Remove tags
      operationId: cloud.tag.remove
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/vnd.api+json:
            schema:
              type: object
      responses:
        '204':
          description: Done
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
  /api/v2/workspaces/{id}/state-versions:
    post:
      tags:
      - cloud
      summary: Write the state, given in base64
      operationId: cloud.state.write
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/vnd.api+json:
            schema:
              type: object
      responses:
        '201':
          description: Done
          content:
            application/vnd.api+json:
              schema:
                type: object
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
  /api/v2/workspaces/{id}/tag-bindings:
    get:
      tags:
      - cloud
      summary: List its tags, with their values
      operationId: cloud.tag.list_values
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: Done
          content:
            application/vnd.api+json:
              schema:
                type: object
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
    patch:
      tags:
      - cloud
      summary: Add tags with values
      operationId: cloud.tag.add_values
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/vnd.api+json:
            schema:
              type: object
      responses:
        '200':
          description: Done
          content:
            application/vnd.api+json:
              schema:
                type: object
        default:
          description: A JSON:API error, with a stable `code`
          content:
            application/vnd.api+json:
              schema:
                type: object
  /healthz:
    get:
      tags:
      - server
      summary: Whether the process is alive
      operationId: server.health
      responses:
        '200':
          description: Alive
          content:
            text/plain:
              schema:
                type: string
        default:
          $ref: '#/components/responses/Problem'
      security:
      - {}
  /metrics:
    get:
      tags:
      - server
      summary: Prometheus metrics
      operationId: server.metrics
      responses:
        '200':
          description: The metrics
          content:
            application/openmetrics-text:
              schema:
                type: string
        default:
          $ref: '#/components/responses/Problem'
      security:
      - {}
  /oauth/device:
    post:
      tags:
      - oauth
      summary: Begin a login on a machine without a browser
      description: RFC 8628. Someone enters the code in the console, and `/oauth/token` then gives the token.
      operationId: oauth.device
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema:
              $ref: '#/components/schemas/DeviceRequest'
        required: true
      responses:
        '200':
          description: The codes
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DeviceLogin'
        '400':
          description: Refused
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/OauthProblem'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - {}
  /oauth/issuers:
    get:
      tags:
      - oauth
      summary: List the issuers that people can sign in with
      operationId: oauth.issuers
      responses:
        '200':
          description: Those with a `client_id`
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_LoginIssuer'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - {}
  /oauth/revoke:
    post:
      tags:
      - oauth
      summary: Revoke an exchanged token, or a login
      description: RFC 7009. Holding the token is enough.
      operationId: oauth.revoke
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema:
              $ref: '#/components/schemas/RevokeRequest'
        required: true
      responses:
        '200':
          description: It no longer works
        '400':
          description: Refused
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/OauthProblem'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - {}
  /oauth/token:
    post:
      tags:
      - oauth
      summary: Exchange a JWT for a token that outlasts an apply, or finish a login
      description: RFC 8693, RFC 7636 or RFC 8628. The token cannot be renewed, cannot create tokens, grants or webhooks, and is judged by today's grants.
      operationId: oauth.exchange
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema:
              $ref: '#/components/schemas/ExchangeRequest'
        required: true
      responses:
        '200':
          description: The token
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Exchanged'
        '400':
          description: Refused
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/OauthProblem'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - {}
  /openapi.yaml:
    get:
      tags:
      - server
      summary: This description
      operationId: server.openapi
      responses:
        '200':
          description: OpenAPI 3.1
          content:
            application/yaml: {}
        default:
          $ref: '#/components/responses/Problem'
      security:
      - {}
  /outputs/{project}/{workspace}:
    get:
      tags:
      - outputs
      summary: Read the outputs alone, as a state without resources
      description: Needs `outputs` or `reader`. For `outputs`, sensitive ones are left out unless it has `sensitive_outputs`.
      operationId: outputs.read
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
      - name: workspace
        in: path
        description: May hold slashes, plain or as `%2F`.
        required: true
        schema:
          type: string
      responses:
        '200':
          description: A state, for `terraform_remote_state`
          content:
            application/json:
              schema:
                type: object
        default:
          $ref: '#/components/responses/Problem'
  /readyz:
    get:
      tags:
      - server
      summary: Whether the server can reach its database
      operationId: server.ready
      responses:
        '200':
          description: Ready
          content:
            text/plain:
              schema:
                type: string
        default:
          $ref: '#/components/responses/Problem'
      security:
      - {}
  /state/{project}/{workspace}:
    get:
      tags:
      - state
      summary: Read the state
      description: Needs `reader`. 404 means only "you may read this, and it holds no state".
      operationId: state.read
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
      - name: workspace
        in: path
        description: May hold slashes, plain or as `%2F`.
        required: true
        schema:
          type: string
      responses:
        '200':
          description: The exact bytes that were written
          content:
            application/json:
              schema:
                type: object
        default:
          $ref: '#/components/responses/Problem'
    post:
      tags:
      - state
      summary: Write the state
      description: Needs `writer`. `PUT` does the same.
      operationId: state.write
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
      - name: workspace
        in: path
        description: May hold slashes, plain or as `%2F`.
        required: true
        schema:
          type: string
      - name: ID
        in: query
        description: The lock that the caller holds.
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              type: object
        required: true
      responses:
        '200':
          description: Durably stored
        default:
          $ref: '#/components/responses/Problem'
    delete:
      tags:
      - state
      summary: Delete the state, keeping its history
      description: Needs `writer` if the state is provably empty, and otherwise `admin`.
      operationId: state.delete
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
      - name: workspace
        in: path
        description: May hold slashes, plain or as `%2F`.
        required: true
        schema:
          type: string
      responses:
        '200':
          description: Deleted
        default:
          $ref: '#/components/responses/Problem'
    x-other-methods:
      LOCK: lock.acquire
      UNLOCK: lock.release
  /state/{project}/{workspace}/lock:
    post:
      tags:
      - lock
      summary: Take the lock
      description: Needs `planner` for a plan's lock, and otherwise `writer`. `PUT` does the same. A held lock is 423, with its holder.
      operationId: lock.acquire
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
      - name: workspace
        in: path
        description: May hold slashes, plain or as `%2F`.
        required: true
        schema:
          type: string
      - name: wait
        in: query
        description: Seconds to wait in the lock's queue. A retry with the same lock ID keeps its place.
        required: false
        schema:
          type: integer
          format: int64
          maximum: 50
          minimum: 0
      - name: session
        in: query
        description: The session whose heartbeats vouch for the lock. A user name of `statehouse-` and a UUID says the same.
        required: false
        schema:
          type: string
          format: uuid
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/LockBody'
        required: true
      responses:
        '200':
          description: Held by the caller
        default:
          $ref: '#/components/responses/Problem'
    delete:
      tags:
      - lock
      summary: Release the lock
      description: Needs its holder or an `admin`. Without an ID it is a forced unlock.
      operationId: lock.release
      parameters:
      - name: project
        in: path
        required: true
        schema:
          type: string
      - name: workspace
        in: path
        description: May hold slashes, plain or as `%2F`.
        required: true
        schema:
          type: string
      - name: ID
        in: query
        description: The lock that the caller holds.
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              oneOf:
              - $ref: '#/components/schemas/LockBody'
              - type: 'null'
      responses:
        '200':
          description: Not held
        default:
          $ref: '#/components/responses/Problem'
    x-other-methods:
      LOCK: lock.acquire
      UNLOCK: lock.release
components:
  schemas:
    Action:
      type: string
      enum:
      - create
      - update
      - replace
      - delete
      - move
    AddedGrant:
      allOf:
      - $ref: '#/components/schemas/Grant'
      - type: object
        properties:
          existed:
            type: boolean
            description: The same grant was there already, and this is it.
          warnings:
            type: array
            items:
              type: string
            description: What may not be as it was meant.
    AddedPolicy:
      allOf:
      - $ref: '#/components/schemas/Policy'
      - type: object
        required:
        - replaced
        - warnings
        properties:
          replaced:
            type: boolean
            description: It took the place of another of its name.
          warnings:
            type: array
            items:
              type: string
            description: What may not be as it was meant.
    AddedProtection:
      allOf:
      - $ref: '#/components/schemas/Protection'
      - type: object
        required:
        - existed
        - warnings
        properties:
          existed:
            type: boolean
            description: The same protection was there already, and this is it.
          warnings:
            type: array
            items:
              type: string
            description: What may not be as it was meant.
    Affected:
      type: object
      description: A consumer, and what a change to its producer does to it.
      required:
      - consumer
      - address
      - loses
      - changes
      properties:
        address:
          type: string
        changes:
          type: array
          items:
            type: string
          description: Outputs that get another value.
        consumer:
          type: string
          description: '`PROJECT/WORKSPACE`.'
        loses:
          type: array
          items:
            type: string
          description: Outputs that go away.
    AppliedDefinition:
      type: object
      required:
      - dry_run
      - changes
      - unlisted
      - warnings
      properties:
        changes:
          type: array
          items:
            $ref: '#/components/schemas/DefinitionChange'
        dry_run:
          type: boolean
        unlisted:
          type: array
          items:
            $ref: '#/components/schemas/DefinitionChange'
          description: What the project has beyond the definition, and keeps.
        warnings:
          type: array
          items:
            type: string
          description: What may not be as it was meant, and what could not be compared.
    ApplyDefinition:
      type: object
      required:
      - definition
      properties:
        definition:
          $ref: '#/components/schemas/Definition'
        dry_run:
          type: boolean
          description: Check, and change nothing.
        prune:
          type: boolean
          description: Remove what the definition does not have.
      additionalProperties: false
    AuditEntry:
      type: object
      required:
      - id
      - at
      - request_id
      - principal
      - action
      - details
      properties:
        action:
          type: string
          description: Such as `state.write`. For the REST API, the operation's ID.
        address:
          type:
          - string
          - 'null'
          description: The client's IP address. Behind a proxy that is not among `trusted_proxies`, the proxy's.
        at:
          type: string
          format: date-time
        ci_commit:
          type:
          - string
          - 'null'
          description: The commit that the CI job ran for, and its page.
        ci_commit_url:
          type:
          - string
          - 'null'
        ci_run:
          type:
          - string
          - 'null'
        details:
          type: object
        id:
          type: integer
          format: int64
        principal:
          type: string
        principal_name:
          type:
          - string
          - 'null'
          description: A person's email or name, as the issuer gave it then.
        project:
          type:
          - string
          - 'null'
        refusal:
          type:
          - string
          - 'null'
          description: The error code, if the request was refused.
        request_id:
          type: string
          format: uuid
        workspace:
          type:
          - string
          - 'null'
    Blame:
      type: object
      description: A version that touched a resource.
      required:
      - version
      - serial
      - principal
      - created_at
      - origin
      - purged
      - changes
      properties:
        changes:
          type: array
          items:
            $ref: '#/components/schemas/Touch'
        ci:
          oneOf:
          - $ref: '#/components/schemas/Ci'
          - type: 'null'
        created_at:
          type: string
          format: date-time
        earlier:
          type: array
          items:
            $ref: '#/components/schemas/Blame'
          description: What touched the same objects before this version moved them here, from another address or workspace. Newest first.
        lock_operation:
          type:
          - string
          - 'null'
        lock_who:
          type:
          - string
          - 'null'
          description: The user name that the client gave. `principal` is what the server verified.
        omitted:
          type: integer
          format: int64
          description: Further changes, for which the answer had no room.
        origin:
          $ref: '#/components/schemas/Origin'
        other_workspace:
          type:
          - string
          - 'null'
          description: 'For a move: its other side, as `PROJECT/WORKSPACE`, if the caller may see that.'
        principal:
          type: string
        principal_name:
          type:
          - string
          - 'null'
          description: A person's email or name, as the issuer gave it then.
        purged:
          type: boolean
          description: Its state is gone, through a purge or retention.
        pushed:
          type: boolean
          description: 'With the origin `import`: a file that someone pushed.'
        reason:
          type:
          - string
          - 'null'
        serial:
          type: integer
          format: int64
        source_version:
          type:
          - integer
          - 'null'
          format: int64
          description: The version that a rollback copied.
        surgery:
          oneOf:
          - $ref: '#/components/schemas/Surgery'
          - type: 'null'
        version:
          type: integer
          format: int64
        workspace:
          type:
          - string
          - 'null'
          description: 'Within `earlier`: the `PROJECT/WORKSPACE` that has this version, if it is another.'
    ChangeCounts:
      type: object
      required:
      - added
      - changed
      - removed
      - moved
      properties:
        added:
          type: integer
          format: int64
        changed:
          type: integer
          format: int64
        moved:
          type: integer
          format: int64
        removed:
          type: integer
          format: int64
    ChangeKind:
      type: string
      description: A `run` is the versions written under one lock, or a single version that no lock covers, such as a repair.
      enum:
      - run
      - delete
      - restore
      - rename
      - purge
    Ci:
      type: object
      description: What a CI system's token says about the job.
      properties:
        commit:
          type:
          - string
          - 'null'
        commit_url:
          type:
          - string
          - 'null'
        repository:
          type:
          - string
          - 'null'
        run:
          type:
          - string
          - 'null'
    ClientInUse:
      type: object
      required:
      - workspaces
      properties:
        version:
          type:
          - string
          - 'null'
        workspaces:
          type: integer
          format: int64
    Conditions:
      type: object
      description: Globs by JSON Pointer; a bare name means a top-level claim. All must match. `*` stops at `/` and `:`; `**` does not.
      additionalProperties:
        type: string
      propertyNames:
        type: string
    CreatedWebhook:
      allOf:
      - $ref: '#/components/schemas/Webhook'
      - type: object
        required:
        - secret
        properties:
          secret:
            type: string
            description: For verifying signatures. It is shown this once.
          warnings:
            type: array
            items:
              type: string
            description: What may not be as it was meant.
    DeclaredDependencies:
      type: object
      required:
      - producers
      properties:
        producers:
          type: array
          items:
            type: string
          description: All that the workspace reads through Terragrunt, each as `PROJECT/WORKSPACE`.
      additionalProperties: false
    DefinedWebhook:
      type: object
      required:
      - url_variable
      properties:
        events:
          type: array
          items:
            $ref: '#/components/schemas/Topic'
          description: Empty for all.
        format:
          $ref: '#/components/schemas/PayloadFormat'
        secret:
          type:
          - string
          - 'null'
          description: Never in an answer. `whsec_` and 32 bytes in base64. Without it, a new webhook gets one that no one is shown.
        url:
          type:
          - string
          - 'null'
          description: Never in an answer. Without it, an existing webhook keeps its address.
        url_variable:
          type: string
          description: The name of the variable that holds its address. A webhook is recognised by it.
        workspaces:
          type:
          - string
          - 'null'
      additionalProperties: false
    Definition:
      type: object
      description: Tokens are no part of it.
      properties:
        grants:
          type: array
          items:
            $ref: '#/components/schemas/NewGrant'
          default: []
        policies:
          type: array
          items:
            $ref: '#/components/schemas/NewPolicy'
          default: []
        protections:
          type: array
          items:
            $ref: '#/components/schemas/NewProtection'
          default: []
        retention:
          oneOf:
          - $ref: '#/components/schemas/Retention'
            description: It replaces the whole policy.
          - type: 'null'
          default: null
        settings:
          $ref: '#/components/schemas/ProjectSettings'
          description: Those that are left out stay as they are.
          default:
            drift_valid_seconds: null
            plan_lock_seconds: null
            plans_block: null
            purge_after_days: null
            require_lock: null
            retention: null
        webhooks:
          type: array
          items:
            $ref: '#/components/schemas/DefinedWebhook'
          default: []
      additionalProperties: false
    DefinitionAction:
      type: string
      description: '`keep` is for what the definition does not have, and only `prune` removes.'
      enum:
      - add
      - change
      - remove
      - keep
    DefinitionChange:
      type: object
      required:
      - action
      - part
      - description
      properties:
        action:
          $ref: '#/components/schemas/DefinitionAction'
        description:
          type: string
        part:
          $ref: '#/components/schemas/DefinitionPart'
    DefinitionPart:
      type: string
      enum:
      - project
      - setting
      - retention
      - grant
      - protection
      - policy
      - webhook
    Delivery:
      type: object
      required:
      - id
      - event
      - status
      - created_at
      - attempts
      - data
      properties:
        attempts:
          type: array
          items:
            $ref: '#/components/schemas/DeliveryAttempt'
        created_at:
          type: string
          format: date-time
        data:
          type: object
        event:
          $ref: '#/components/schemas/Topic'
        id:
          type: string
          format: uuid
          description: Sent as `webhook-id`, the same in every attempt.
        next_attempt_at:
          type:
          - string
          - 'null'
          format: date-time
        status:
          $ref: '#/components/schemas/DeliveryStatus'
    DeliveryAttempt:
      type: object
      required:
      - at
      properties:
        at:
          type: string
          format: date-time
        error:
          type:
          - string
          - 'null'
        retry_after_seconds:
          type:
          - integer
          - 'null'
          format: int64
          description: The receiver's `Retry-After`, up to a day.
          minimum: 0
        status:
          type:
          - integer
          - 'null'
          format: int32
          description: The receiver's HTTP status, or else why there was none.
          minimum: 0
    DeliveryStatus:
      type: string
      enum:
      - pending
      - delivered
      - failed
    Dependency:
      type: object
      description: One workspace reads another, through a `terraform_remote_state` or through Terragrunt.
      required:
      - consumer
      - address
      - producer
      - outputs
      - broken
      properties:
        address:
          type: string
          description: The data source, or `terragrunt`.
        broken:
          type: boolean
          description: The producer was deleted or renamed, so the consumer's next plan fails.
        consumer:
          type: string
          description: '`PROJECT/WORKSPACE`, like `producer`.'
        declared:
          type: boolean
          description: It was submitted from Terragrunt's graph. Then `outputs` is empty, and any output may be read.
        outputs:
          type: array
          items:
            type: string
          description: The outputs that it last read. A state does not say which of them are used.
        producer:
          type: string
    DeviceLogin:
      type: object
      description: RFC 8628.
      required:
      - device_code
      - user_code
      - verification_uri
      - expires_in
      - interval
      properties:
        device_code:
          type: string
        expires_in:
          type: integer
          format: int64
          minimum: 0
        interval:
          type: integer
          format: int64
          description: Seconds between two requests for the token.
          minimum: 0
        user_code:
          type: string
          description: What the person types at `verification_uri`.
        verification_uri:
          type: string
    DeviceRequest:
      type: object
      required:
      - client_id
      properties:
        client_id:
          type: string
          description: '`statehouse`'
    Diff:
      type: object
      required:
      - changes
      - outputs
      properties:
        changes:
          type: array
          items:
            $ref: '#/components/schemas/InstanceDiff'
        outputs:
          type: array
          items:
            $ref: '#/components/schemas/OutputDiff'
        unavailable:
          type:
          - string
          - 'null'
          description: Set if a state cannot be looked into, or the diff is too large to give whole. More may then have changed.
    Dismissal:
      type: object
      required:
      - by
      - at
      - reason
      properties:
        at:
          type: string
          format: date-time
        by:
          type: string
        reason:
          type: string
    Done:
      type: object
      description: The answer of an action that has nothing to report.
    Drift:
      type: object
      required:
      - status
      properties:
        checked_at:
          type:
          - string
          - 'null'
          format: date-time
        drifted:
          type:
          - integer
          - 'null'
          format: int32
        last_check:
          oneOf:
          - $ref: '#/components/schemas/Finding'
            description: 'If it is unchecked: what the last check found, which no longer counts.'
          - type: 'null'
        reason:
          oneOf:
          - $ref: '#/components/schemas/UncheckedReason'
            description: Why it is unchecked.
          - type: 'null'
        since:
          type:
          - string
          - 'null'
          format: date-time
          description: 'If it is drifted: since when, and how many instances.'
        status:
          $ref: '#/components/schemas/DriftStatus'
    DriftChange:
      type: object
      required:
      - address
      - action
      properties:
        action:
          $ref: '#/components/schemas/Action'
        address:
          type: string
        paths:
          type: array
          items:
            type: string
          description: The attributes that differ. Never their values.
      additionalProperties: false
    DriftReport:
      type: object
      required:
      - id
      - version
      - checked_at
      - drifted
      - principal
      - changes
      properties:
        changes:
          type: array
          items:
            $ref: '#/components/schemas/DriftChange'
        checked_at:
          type: string
          format: date-time
        ci:
          oneOf:
          - $ref: '#/components/schemas/Ci'
          - type: 'null'
        drifted:
          type: integer
          format: int32
          description: Instances, counting those that `changes` omits.
        drifted_since:
          type:
          - string
          - 'null'
          format: date-time
          description: The first check of an unbroken series that found drift. Null if this one is clean.
        id:
          type: integer
          format: int64
        principal:
          type: string
        version:
          type: integer
          format: int64
          description: The version that was checked; 0 if the plan is older than all.
    DriftStatus:
      type: string
      enum:
      - clean
      - drifted
      - unchecked
    ExchangeRequest:
      type: object
      description: An exchange (RFC 8693), or the last step of a login (RFC 7636 or RFC 8628).
      required:
      - grant_type
      properties:
        client_id:
          type:
          - string
          - 'null'
          description: 'For a login: `terraform-cli` or `statehouse`.'
        code:
          type:
          - string
          - 'null'
          description: For `authorization_code`, like the next two.
        code_verifier:
          type:
          - string
          - 'null'
        device_code:
          type:
          - string
          - 'null'
        expires_in:
          type:
          - integer
          - 'null'
          format: int64
          description: 'Seconds: 7200 unless given, and 43200 at most.'
          minimum: 0
        grant_type:
          type: string
          description: |-
            `urn:ietf:params:oauth:grant-type:token-exchange`, `authorization_code` or
            `urn:ietf:params:oauth:grant-type:device_code`.
        redirect_uri:
          type:
          - string
          - 'null'
        subject_token:
          type: string
          description: A JWT of a configured issuer.
        subject_token_type:
          type: string
          description: '`urn:ietf:params:oauth:token-type:` and then `jwt`, `id_token` or `access_token`.'
    Exchanged:
      type: object
      required:
      - access_token
      - issued_token_type
      - token_type
      - expires_in
      properties:
        access_token:
          type: string
        expires_in:
          type: integer
          format: int64
          minimum: 0
        issued_token_type:
          type: string
        token_type:
          type: string
    ExchangedToken:
      type: object
      required:
      - id
      - principal
      - created_at
      - expires_at
      properties:
        created_at:
          type: string
          format: date-time
        expires_at:
          type: string
          format: date-time
        id:
          type: string
          format: uuid
        last_used_at:
          type:
          - string
          - 'null'
          format: date-time
          description: To the minute.
        principal:
          type: string
          description: Who exchanged it, and who it acts as.
        revoked_at:
          type:
          - string
          - 'null'
          format: date-time
    Finding:
      type: object
      required:
      - drifted
      properties:
        drifted:
          type: integer
          format: int32
          description: Instances; 0 if it was clean.
        since:
          type:
          - string
          - 'null'
          format: date-time
    FindingKind:
      type: string
      enum:
      - policy
      - keep
      - max_destroy
      - state
      - moved
      - shared_object
      - consumer
    Format:
      type: string
      description: State format 3 or 4, or an OpenTofu encryption envelope.
      enum:
      - v3
      - v4
      - encrypted
    Found:
      type: object
      required:
      - project
      - workspace
      - address
      - mode
      - type
      properties:
        address:
          type: string
        deposed:
          type:
          - string
          - 'null'
        mode:
          $ref: '#/components/schemas/ResourceMode'
        project:
          type: string
        provider:
          type:
          - string
          - 'null'
        shared:
          type: boolean
          description: Its object has another owner, in a workspace that the caller may read.
        type:
          type: string
        workspace:
          type: string
    Freeze:
      type: object
      required:
      - reason
      - by
      - at
      properties:
        allow_plans:
          type: boolean
          description: Plans may still take their locks.
        at:
          type: string
          format: date-time
        by:
          type: string
        reason:
          type: string
    FreezeChange:
      type: object
      description: The workspaces that a glob matched, as they were before the change.
      required:
      - changed
      - unchanged
      properties:
        changed:
          type: array
          items:
            $ref: '#/components/schemas/WorkspaceInfo'
        stamp:
          type:
          - string
          - 'null'
          description: Sums up the freezes of `changed`.
        unchanged:
          type: array
          items:
            $ref: '#/components/schemas/WorkspaceInfo'
          description: They were frozen already, or were not frozen.
    Grant:
      type: object
      required:
      - id
      - project
      - issuer
      - claims
      - role
      - sensitive_outputs
      - created_by
      - created_at
      properties:
        approver:
          type: boolean
        auditor:
          type: boolean
        claims:
          $ref: '#/components/schemas/Conditions'
        created_at:
          type: string
          format: date-time
        created_by:
          type: string
        id:
          type: string
          format: uuid
        issuer:
          type: string
        project:
          type: string
        role:
          $ref: '#/components/schemas/Role'
        sensitive_outputs:
          type: boolean
        workspaces:
          type:
          - string
          - 'null'
    Heartbeat:
      type: object
      required:
      - session
      properties:
        session:
          type: string
          format: uuid
      additionalProperties: false
    Hindrance:
      type: string
      description: Why something cannot be redacted, or could not be searched.
      enum:
      - current
      - in_use
      - old_format
      - only_names
      - encrypted
      - damaged
      - too_large
    HolderKind:
      type: string
      description: '`records` is what the server keeps about states in clear, such as the addresses for blame.'
      enum:
      - version
      - refused_write
      - plan
      - records
    InstanceDiff:
      type: object
      required:
      - address
      - action
      - tainted
      - paths
      properties:
        action:
          $ref: '#/components/schemas/Action'
        address:
          type: string
        cut:
          type: boolean
          description: More of it changed than `paths` and `values` show, since the diff is too large.
        deposed:
          type:
          - string
          - 'null'
          description: The key of a deposed object, which shares its address with its replacement.
        paths:
          type: array
          items:
            type: string
          description: Changed attributes, and bookkeeping such as `@status`. Empty for a create or a delete.
        previous_address:
          type:
          - string
          - 'null'
          description: Where a moved object was.
        tainted:
          type: boolean
        values:
          type: array
          items:
            $ref: '#/components/schemas/ValueDiff'
          description: Only with `values=true`.
    InstanceInfo:
      type: object
      required:
      - address
      - mode
      - type
      - tainted
      properties:
        address:
          type: string
        deposed:
          type:
          - string
          - 'null'
        id:
          type:
          - string
          - 'null'
          description: Only with `values=true`, and not if it is sensitive.
        mode:
          type: string
          description: '`managed` or `data`.'
        module:
          type:
          - string
          - 'null'
        provider:
          type:
          - string
          - 'null'
        tainted:
          type: boolean
        type:
          type: string
    Inventory:
      type: object
      required:
      - types
      - clients
      - unsearchable
      properties:
        clients:
          type: array
          items:
            $ref: '#/components/schemas/ClientInUse'
          description: By the client that wrote each current state.
        notes:
          type: array
          items:
            type: string
          description: Why a filter can match nothing.
        types:
          type: array
          items:
            $ref: '#/components/schemas/TypeInUse'
          description: Of managed resources, the most used first.
        unsearchable:
          type: integer
          format: int64
          description: 'Workspaces that no search covers: encrypted, in format 3, too costly to look into, or not indexed yet.'
    IssuedToken:
      allOf:
      - $ref: '#/components/schemas/Token'
      - type: object
        required:
        - token
        properties:
          token:
            type: string
            description: The secret. It is shown this once.
          warnings:
            type: array
            items:
              type: string
            description: What may not be as it was meant.
    Liveness:
      type: string
      description: '`unknown` for a run that sends no heartbeats.'
      enum:
      - alive
      - silent
      - unknown
    LockBody:
      type: object
      properties:
        Created:
          type: string
          description: RFC 3339, by the client's clock.
          default: ''
        ID:
          type: string
          default: ''
        Info:
          type: string
          default: ''
        Operation:
          type: string
          default: ''
        Path:
          type: string
          default: ''
        Version:
          type: string
          default: ''
        Who:
          type: string
          default: ''
    LockInfo:
      type: object
      required:
      - project
      - workspace
      - id
      - operation
      - who
      - principal
      - acquired_at
      - age_seconds
      - stale
      - liveness
      - waiting
      properties:
        acquired_at:
          type: string
          format: date-time
        age_seconds:
          type: integer
          format: int64
        ci:
          oneOf:
          - $ref: '#/components/schemas/Ci'
          - type: 'null'
        expires_at:
          type:
          - string
          - 'null'
          format: date-time
        heartbeat_at:
          type:
          - string
          - 'null'
          format: date-time
        id:
          type: string
        last_written_at:
          type:
          - string
          - 'null'
          format: date-time
          description: When its holder last wrote the state. Null if it has not.
        liveness:
          $ref: '#/components/schemas/Liveness'
          description: By the heartbeats of `statehouse exec`.
        operation:
          type: string
        principal:
          type: string
        principal_name:
          type:
          - string
          - 'null'
          description: A person's email or name, as the issuer gave it then.
        project:
          type: string
        stale:
          type: boolean
          description: Older than the server's `stale_lock_age`.
        waiting:
          type: integer
          format: int64
          description: Runs that are queued for it.
        who:
          type: string
          description: As the client named itself. `principal` is what the server verified.
        workspace:
          type: string
    LoginInfo:
      type: object
      description: A token that `terraform login`, `tofu login` or `statehouse login` got.
      required:
      - id
      - client
      - created_at
      - expires_at
      - is_current
      properties:
        client:
          type: string
          description: '`terraform-cli` or `statehouse`.'
        created_at:
          type: string
          format: date-time
        expires_at:
          type: string
          format: date-time
        id:
          type: string
          format: uuid
        is_current:
          type: boolean
          description: Whether this request came with it.
        last_used_at:
          type:
          - string
          - 'null'
          format: date-time
          description: To the minute.
        revoked_at:
          type:
          - string
          - 'null'
          format: date-time
    LoginIssuer:
      type: object
      description: An issuer that people can sign in with.
      required:
      - name
      - issuer
      - client_id
      - scopes
      properties:
        client_id:
          type: string
        has_secret:
          type: boolean
          description: Whether the server signs in there with a secret, which a command does not have.
        issuer:
          type: string
        name:
          type: string
        scopes:
          type: array
          items:
            type: string
    MatchingFreeze:
      type: object
      required:
      - workspaces
      - reason
      properties:
        allow_plans:
          type: boolean
          description: Let plans go on.
        dry_run:
          type: boolean
          description: Check, and change nothing.
        reason:
          type: string
          description: Shown to everyone whom the freeze stops.
        workspaces:
          type: string
          description: 'A glob: `prod/*` for one segment, `prod/**` for any depth.'
      additionalProperties: false
    MatchingUnfreeze:
      type: object
      required:
      - workspaces
      properties:
        dry_run:
          type: boolean
          description: Check, and change nothing.
        expect_stamp:
          type:
          - string
          - 'null'
          description: Refuse unless the freezes that match are still those of the dry run that gave this `stamp`.
        reason:
          type:
          - string
          - 'null'
          description: For the audit trail.
        workspaces:
          type: string
          description: 'A glob: `prod/*` for one segment, `prod/**` for any depth.'
      additionalProperties: false
    Merge:
      type: object
      properties:
        allow_redacted:
          type: boolean
          description: Merge it although it holds a marker where a secret was.
          default: false
        base:
          type:
          - integer
          - 'null'
          format: int64
          description: The version that the refused write was made from; 0 for no state. Needed unless a run's lock shows it.
          default: null
        dry_run:
          type: boolean
          default: false
        expect_version:
          type:
          - integer
          - 'null'
          format: int64
          description: Refuse unless this is still the current version; 0 for none.
          default: null
        keep_current:
          type: array
          items:
            type: string
          description: Settles the conflicts at and inside these addresses. The narrowest address counts.
          default: []
        keep_refused:
          type: array
          items:
            type: string
          default: []
        reason:
          type:
          - string
          - 'null'
          default: null
      additionalProperties: false
    MergeConflict:
      type: object
      description: An address at which the two sides disagree.
      required:
      - address
      - detail
      properties:
        address:
          type: string
        detail:
          type: string
          description: What each side did, in a sentence.
        kept:
          oneOf:
          - $ref: '#/components/schemas/MergeSide'
            description: Null until a choice settles it.
          - type: 'null'
    MergeSide:
      type: string
      enum:
      - current
      - refused
    Merged:
      allOf:
      - $ref: '#/components/schemas/Repaired'
      - type: object
        required:
        - base_version
        - conflicts
        properties:
          base_version:
            type: integer
            format: int64
          conflicts:
            type: array
            items:
              $ref: '#/components/schemas/MergeConflict'
      description: What a merge did or, in a dry run, would do. Where a conflict is not settled, the current state is shown to stay.
    Move:
      type: object
      required:
      - to
      properties:
        addresses:
          type: array
          items:
            type: string
          description: Instances, resources, modules or `output.NAME`.
        all:
          type: boolean
          description: 'In place of `addresses`: the whole state.'
        as:
          type:
          - string
          - 'null'
          description: 'With one address: its address in the target.'
        dry_run:
          type: boolean
        expect_target_version:
          type:
          - integer
          - 'null'
          format: int64
          description: The same for the target; 0 for none.
        expect_version:
          type:
          - integer
          - 'null'
          format: int64
          description: Refuse unless this is still the source's current version.
        freeze:
          type: boolean
          description: Freeze both workspaces. Plans go on.
        reason:
          type:
          - string
          - 'null'
        to:
          type: string
          description: The target, as `PROJECT/WORKSPACE`. It may be new.
        under:
          type:
          - string
          - 'null'
          description: The module that everything moves into, such as `module.net`.
      additionalProperties: false
    MoveSide:
      type: object
      required:
      - workspace
      - previous_version
      - version
      - serial
      - frozen
      properties:
        frozen:
          type: boolean
          description: Whether it is frozen afterwards.
        previous_version:
          type: integer
          format: int64
          description: The version that was current; 0 for none.
        serial:
          type: integer
          format: int64
        version:
          type: integer
          format: int64
          description: The new version, and its serial.
        workspace:
          type: string
          description: '`PROJECT/WORKSPACE`.'
    Moved:
      type: object
      description: What a move did or, in a dry run, would do.
      required:
      - dry_run
      - source
      - target
      - moved
      - consumers
      - warnings
      properties:
        consumers:
          type: array
          items:
            $ref: '#/components/schemas/Affected'
          description: The workspaces that read outputs which leave the source, among those that the caller may see.
        dry_run:
          type: boolean
        moved:
          type: array
          items:
            $ref: '#/components/schemas/Relocation'
          description: Each instance and output.
        source:
          $ref: '#/components/schemas/MoveSide'
        target:
          $ref: '#/components/schemas/MoveSide'
        warnings:
          type: array
          items:
            type: string
    NewDecision:
      type: object
      properties:
        comment:
          type:
          - string
          - 'null'
          description: For whoever reads the plan later. Viewers see it too.
      additionalProperties: false
    NewDismissal:
      type: object
      required:
      - address
      - reason
      properties:
        address:
          type: string
          description: The instance, as the list of shared objects prints it.
        reason:
          type: string
          description: Why the alarm is false.
      additionalProperties: false
    NewDriftReport:
      type: object
      required:
      - changes
      properties:
        changes:
          type: array
          items:
            $ref: '#/components/schemas/DriftChange'
          description: Empty for a clean check.
        checked_at:
          type:
          - string
          - 'null'
          format: date-time
          description: When the plan was made. Now unless given.
        omitted:
          type: integer
          format: int32
          description: Further drifted instances, which did not fit.
          maximum: 100000000
          minimum: 0
        version:
          type:
          - integer
          - 'null'
          format: int64
          description: The version that was checked. Unless given, the one that was current at `checked_at`.
      additionalProperties: false
    NewFreeze:
      type: object
      required:
      - reason
      properties:
        allow_plans:
          type: boolean
          description: Let plans go on.
        reason:
          type: string
          description: Shown to everyone whom the freeze stops.
      additionalProperties: false
    NewGrant:
      type: object
      required:
      - issuer
      - claims
      - role
      properties:
        approver:
          type: boolean
          description: Lets it approve the plans of its workspaces. It needs the role `reader` or more.
        auditor:
          type: boolean
          description: Lets it read the audit trail of its workspaces, whatever its role.
        claims:
          $ref: '#/components/schemas/Conditions'
        issuer:
          type: string
          description: An issuer's name in the server's configuration, or `cert` for client certificates.
        role:
          $ref: '#/components/schemas/Role'
        sensitive_outputs:
          type: boolean
          description: Lets the `outputs` role read sensitive outputs.
        workspaces:
          type:
          - string
          - 'null'
          description: 'A glob: `prod/*` for one segment, `prod/**` for any depth. The whole project unless given.'
      additionalProperties: false
    NewOverride:
      type: object
      required:
      - session
      - reason
      properties:
        reason:
          type: string
        session:
          type: string
          format: uuid
          description: The session under which the caller will ask for the lock.
      additionalProperties: false
    NewPlan:
      type: object
      required:
      - base_version
      - file
      - json
      properties:
        base_version:
          type: integer
          format: int64
          description: The version that it was made from; 0 for no state.
        commit:
          type:
          - string
          - 'null'
          description: The commit that it was made from, in hex, by the author's word.
        file:
          type: string
          description: The saved plan, in base64.
        json:
          type: object
          description: What `show -json` prints for that file.
      additionalProperties: false
    NewPolicy:
      type: object
      required:
      - name
      - rego
      properties:
        modules:
          type: object
          description: Further Rego files by name, such as libraries that it imports.
          additionalProperties:
            type: string
          propertyNames:
            type: string
        name:
          type: string
          description: A policy of this name is replaced.
        rego:
          type: string
        workspaces:
          type:
          - string
          - 'null'
          description: 'A glob: `prod/*` for one segment, `prod/**` for any depth. The whole project unless given.'
      additionalProperties: false
    NewProject:
      type: object
      required:
      - name
      properties:
        name:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      additionalProperties: false
    NewProtection:
      type: object
      required:
      - workspaces
      - approvals
      properties:
        approvals:
          type: integer
          format: int32
          description: How many approvals a plan needs. With 0 it must still be stored, and pass the policies.
          maximum: 20
          minimum: 0
        keep:
          type: array
          items:
            type: string
          description: Addresses that no plan may destroy or replace, like `module.db.*`. A `*` stands for any text.
        max_destroy:
          type:
          - integer
          - 'null'
          format: int32
          description: The most instances that one plan may destroy or replace.
          minimum: 0
        workspaces:
          type: string
          description: 'A glob: `prod/*` for one segment, `prod/**` for any depth, `**` for all.'
      additionalProperties: false
    NewToken:
      type: object
      required:
      - name
      - role
      properties:
        approver:
          type: boolean
          description: Lets it approve the plans of its workspaces. It needs the role `reader` or more.
        auditor:
          type: boolean
          description: Lets it read the audit trail of its workspaces, whatever its role.
        expires_in:
          type:
          - integer
          - 'null'
          format: int64
          description: Seconds. 90 days unless given, and never more than the server's `max_token_lifetime`.
          minimum: 1
        name:
          type: string
          description: What the token is for.
          maxLength: 100
          minLength: 1
        role:
          $ref: '#/components/schemas/Role'
        sensitive_outputs:
          type: boolean
          description: Lets the `outputs` role read sensitive outputs.
        workspaces:
          type:
          - string
          - 'null'
          description: 'A glob: `prod/*` for one segment, `prod/**` for any depth. The whole project unless given.'
      additionalProperties: false
    NewWebhook:
      type: object
      required:
      - url
      properties:
        events:
          type: array
          items:
            $ref: '#/components/schemas/Topic'
          description: Such as `write.refused` or `drift.found`. All events unless given.
        format:
          $ref: '#/components/schemas/PayloadFormat'
          description: '`json`, or `slack` for a Slack incoming webhook.'
        url:
          type: string
          description: Where events are posted. Only its origin is shown again.
        workspaces:
          type:
          - string
          - 'null'
          description: 'A glob: `prod/*` for one segment, `prod/**` for any depth. The whole project unless given.'
      additionalProperties: false
    NewWorkspace:
      type: object
      properties:
        tags:
          $ref: '#/components/schemas/Tags'
          default: {}
      additionalProperties: false
    OauthProblem:
      allOf:
      - $ref: '#/components/schemas/Problem'
      - type: object
        required:
        - error
        - error_description
        properties:
          error:
            type: string
          error_description:
            type: string
      description: A problem that is also an RFC 6749 error.
    Origin:
      type: string
      enum:
      - write
      - rollback
      - promote
      - import
    OutputDiff:
      type: object
      required:
      - name
      - action
      - sensitive
      properties:
        action:
          $ref: '#/components/schemas/Action'
        cut:
          type: boolean
          description: More of it changed than `paths` and `values` show, since the diff is too large.
        name:
          type: string
        paths:
          type: array
          items:
            type: string
          description: '`@sensitive` if its mark changed, and `@type` if nothing but its type did.'
        sensitive:
          type: boolean
        values:
          type: array
          items:
            $ref: '#/components/schemas/ValueDiff'
          description: Only with `values=true`.
    OutputInfo:
      type: object
      required:
      - name
      - sensitive
      properties:
        name:
          type: string
        sensitive:
          type: boolean
          description: Marked so or, with `values=true`, holding a value that is marked elsewhere.
        value:
          description: Only with `values=true`, and not if it is sensitive.
    OwnedElsewhere:
      type: object
      required:
      - address
      - owner
      properties:
        address:
          type: string
        owner:
          $ref: '#/components/schemas/Owner'
    Owner:
      type: object
      required:
      - project
      - workspace
      - address
      properties:
        address:
          type: string
        dismissal:
          oneOf:
          - $ref: '#/components/schemas/Dismissal'
            description: Only in the list of shared objects, if this owner has called the alarm false.
          - type: 'null'
        project:
          type: string
        workspace:
          type: string
    Page_AuditEntry:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - id
            - at
            - request_id
            - principal
            - action
            - details
            properties:
              action:
                type: string
                description: Such as `state.write`. For the REST API, the operation's ID.
              address:
                type:
                - string
                - 'null'
                description: The client's IP address. Behind a proxy that is not among `trusted_proxies`, the proxy's.
              at:
                type: string
                format: date-time
              ci_commit:
                type:
                - string
                - 'null'
                description: The commit that the CI job ran for, and its page.
              ci_commit_url:
                type:
                - string
                - 'null'
              ci_run:
                type:
                - string
                - 'null'
              details:
                type: object
              id:
                type: integer
                format: int64
              principal:
                type: string
              principal_name:
                type:
                - string
                - 'null'
                description: A person's email or name, as the issuer gave it then.
              project:
                type:
                - string
                - 'null'
              refusal:
                type:
                - string
                - 'null'
                description: The error code, if the request was refused.
              request_id:
                type: string
                format: uuid
              workspace:
                type:
                - string
                - 'null'
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
        notes:
          type: array
          items:
            type: string
          description: What the list leaves out, or why a filter can match nothing.
    Page_Blame:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            description: A version that touched a resource.
            required:
            - version
            - serial
            - principal
            - created_at
            - origin
            - purged
            - changes
            properties:
              changes:
                type: array
                items:
                  $ref: '#/components/schemas/Touch'
              ci:
                oneOf:
                - $ref: '#/components/schemas/Ci'
                - type: 'null'
              created_at:
                type: string
                format: date-time
              earlier:
                type: array
                items:
                  $ref: '#/components/schemas/Blame'
                description: What touched the same objects before this version moved them here, from another address or workspace. Newest first.
              lock_operation:
                type:
                - string
                - 'null'
              lock_who:
                type:
                - string
                - 'null'
                description: The user name that the client gave. `principal` is what the server verified.
              omitted:
                type: integer
                format: int64
                description: Further changes, for which the answer had no room.
              origin:
                $ref: '#/components/schemas/Origin'
              other_workspace:
                type:
                - string
                - 'null'
                description: 'For a move: its other side, as `PROJECT/WORKSPACE`, if the caller may see that.'
              principal:
                type: string
              principal_name:
                type:
                - string
                - 'null'
                description: A person's email or name, as the issuer gave it then.
              purged:
                type: boolean
                description: Its state is gone, through a purge or retention.
              pushed:
                type: boolean
                description: 'With the origin `import`: a file that someone pushed.'
              reason:
                type:
                - string
                - 'null'
              serial:
                type: integer
                format: int64
              source_version:
                type:
                - integer
                - 'null'
                format: int64
                description: The version that a rollback copied.
              surgery:
                oneOf:
                - $ref: '#/components/schemas/Surgery'
                - type: 'null'
              version:
                type: integer
                format: int64
              workspace:
                type:
                - string
                - 'null'
                description: 'Within `earlier`: the `PROJECT/WORKSPACE` that has this version, if it is another.'
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
        notes:
          type: array
          items:
            type: string
          description: What the list leaves out, or why a filter can match nothing.
    Page_Delivery:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - id
            - event
            - status
            - created_at
            - attempts
            - data
            properties:
              attempts:
                type: array
                items:
                  $ref: '#/components/schemas/DeliveryAttempt'
              created_at:
                type: string
                format: date-time
              data:
                type: object
              event:
                $ref: '#/components/schemas/Topic'
              id:
                type: string
                format: uuid
                description: Sent as `webhook-id`, the same in every attempt.
              next_attempt_at:
                type:
                - string
                - 'null'
                format: date-time
              status:
                $ref: '#/components/schemas/DeliveryStatus'
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
        notes:
          type: array
          items:
            type: string
          description: What the list leaves out, or why a filter can match nothing.
    Page_Dependency:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            description: One workspace reads another, through a `terraform_remote_state` or through Terragrunt.
            required:
            - consumer
            - address
            - producer
            - outputs
            - broken
            properties:
              address:
                type: string
                description: The data source, or `terragrunt`.
              broken:
                type: boolean
                description: The producer was deleted or renamed, so the consumer's next plan fails.
              consumer:
                type: string
                description: '`PROJECT/WORKSPACE`, like `producer`.'
              declared:
                type: boolean
                description: It was submitted from Terragrunt's graph. Then `outputs` is empty, and any output may be read.
              outputs:
                type: array
                items:
                  type: string
                description: The outputs that it last read. A state does not say which of them are used.
              producer:
                type: string
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
        notes:
          type: array
          items:
            type: string
          description: What the list leaves out, or why a filter can match nothing.
    Page_DriftReport:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - id
            - version
            - checked_at
            - drifted
            - principal
            - changes
            properties:
              changes:
                type: array
                items:
                  $ref: '#/components/schemas/DriftChange'
              checked_at:
                type: string
                format: date-time
              ci:
                oneOf:
                - $ref: '#/components/schemas/Ci'
                - type: 'null'
              drifted:
                type: integer
                format: int32
                description: Instances, counting those that `changes` omits.
              drifted_since:
                type:
                - string
                - 'null'
                format: date-time
                description: The first check of an unbroken series that found drift. Null if this one is clean.
              id:
                type: integer
                format: int64
              principal:
                type: string
              version:
                type: integer
                format: int64
                description: The version that was checked; 0 if the plan is older than all.
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
        notes:
          type: array
          items:
            type: string
          description: What the list leaves out, or why a filter can match nothing.
    Page_ExchangedToken:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - id
            - principal
            - created_at
            - expires_at
            properties:
              created_at:
                type: string
                format: date-time
              expires_at:
                type: string
                format: date-time
              id:
                type: string
                format: uuid
              last_used_at:
                type:
                - string
                - 'null'
                format: date-time
                description: To the minute.
              principal:
                type: string
                description: Who exchanged it, and who it acts as.
              revoked_at:
                type:
                - string
                - 'null'
                format: date-time
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
        notes:
          type: array
          items:
            type: string
          description: What the list leaves out, or why a filter can match nothing.
    Page_Found:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - project
            - workspace
            - address
            - mode
            - type
            properties:
              address:
                type: string
              deposed:
                type:
                - string
                - 'null'
              mode:
                $ref: '#/components/schemas/ResourceMode'
              project:
                type: string
              provider:
                type:
                - string
                - 'null'
              shared:
                type: boolean
                description: Its object has another owner, in a workspace that the caller may read.
              type:
                type: string
              workspace:
                type: string
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
        notes:
          type: array
          items:
            type: string
          description: What the list leaves out, or why a filter can match nothing.
    Page_Grant:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - id
            - project
            - issuer
            - claims
            - role
            - sensitive_outputs
            - created_by
            - created_at
            properties:
              approver:
                type: boolean
              auditor:
                type: boolean
              claims:
                $ref: '#/components/schemas/Conditions'
              created_at:
                type: string
                format: date-time
              created_by:
                type: string
              id:
                type: string
                format: uuid
              issuer:
                type: string
              project:
                type: string
              role:
                $ref: '#/components/schemas/Role'
              sensitive_outputs:
                type: boolean
              workspaces:
                type:
                - string
                - 'null'
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
        notes:
          type: array
          items:
            type: string
          description: What the list leaves out, or why a filter can match nothing.
    Page_InstanceInfo:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - address
            - mode
            - type
            - tainted
            properties:
              address:
                type: string
              deposed:
                type:
                - string
                - 'null'
              id:
                type:
                - string
                - 'null'
                description: Only with `values=true`, and not if it is sensitive.
              mode:
                type: string
                description: '`managed` or `data`.'
              module:
                type:
                - string
                - 'null'
              provider:
                type:
                - string
                - 'null'
              tainted:
                type: boolean
              type:
                type: string
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
        notes:
          type: array
          items:
            type: string
          description: What the list leaves out, or why a filter can match nothing.
    Page_LockInfo:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - project
            - workspace
            - id
            - operation
            - who
            - principal
            - acquired_at
            - age_seconds
            - stale
            - liveness
            - waiting
            properties:
              acquired_at:
                type: string
                format: date-time
              age_seconds:
                type: integer
                format: int64
              ci:
                oneOf:
                - $ref: '#/components/schemas/Ci'
                - type: 'null'
              expires_at:
                type:
                - string
                - 'null'
                format: date-time
              heartbeat_at:
                type:
                - string
                - 'null'
                format: date-time
              id:
                type: string
              last_written_at:
                type:
                - string
                - 'null'
                format: date-time
                description: When its holder last wrote the state. Null if it has not.
              liveness:
                $ref: '#/components/schemas/Liveness'
                description: By the heartbeats of `statehouse exec`.
              operation:
                type: string
              principal:
                type: string
              principal_name:
                type:
                - string
                - 'null'
                description: A person's email or name, as the issuer gave it then.
              project:
                type: string
              stale:
                type: boolean
                description: Older than the server's `stale_lock_age`.
              waiting:
                type: integer
                format: int64
                description: Runs that are queued for it.
              who:
                type: string
                description: As the client named itself. `principal` is what the server verified.
              workspace:
                type: string
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
        notes:
          type: array
          items:
            type: string
          description: What the list leaves out, or why a filter can match nothing.
    Page_LoginInfo:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            description: A token that `terraform login`, `tofu login` or `statehouse login` got.
            required:
            - id
            - client
            - created_at
            - expires_at
            - is_current
            properties:
              client:
                type: string
                description: '`terraform-cli` or `statehouse`.'
              created_at:
                type: string
                format: date-time
              expires_at:
                type: string
                format: date-time
              id:
                type: string
                format: uuid
              is_current:
                type: boolean
                description: Whether this request came with it.
              last_used_at:
                type:
                - string
                - 'null'
                format: date-time
                description: To the minute.
              revoked_at:
                type:
                - string
                - 'null'
                format: date-time
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
        notes:
          type: array
          items:
            type: string
          description: What the list leaves out, or why a filter can match nothing.
    Page_LoginIssuer:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            description: An issuer that people can sign in with.
            required:
            - name
            - issuer
            - client_id
            - scopes
            properties:
              client_id:
                type: string
              has_secret:
                type: boolean
                description: Whether the server signs in there with a secret, which a command does not have.
              issuer:
                type: string
              name:
                type: string
              scopes:
                type: array
                items:
                  type: string
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
        notes:
          type: array
          items:
            type: string
          description: What the list leaves out, or why a filter can match nothing.
    Page_OutputInfo:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - name
            - sensitive
            properties:
              name:
                type: string
              sensitive:
                type: boolean
                description: Marked so or, with `values=true`, holding a value that is marked elsewhere.
              value:
                description: Only with `values=true`, and not if it is sensitive.
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
        notes:
          type: array
          items:
            type: string
          description: What the list leaves out, or why a filter can match nothing.
    Page_PastWorkspace:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            description: A workspace, with the version that was current at a past time.
            required:
            - project
            - name
            - version
            - serial
            - lineage
            - size
            - updated_at
            - updated_by
            - purged
            - redacted
            properties:
              current_version:
                type:
                - integer
                - 'null'
                format: int64
                description: The version that is current now. Null if the workspace is deleted.
              lineage:
                type: string
              name:
                type: string
                description: Its name of today.
              project:
                type: string
              purged:
                type: boolean
                description: That version can no longer be read.
              redacted:
                type: boolean
                description: It holds a marker where a secret was.
              resources:
                type:
                - integer
                - 'null'
                format: int32
              serial:
                type: integer
                format: int64
              size:
                type: integer
                format: int64
              updated_at:
                type: string
                format: date-time
              updated_by:
                type: string
              version:
                type: integer
                format: int64
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
        notes:
          type: array
          items:
            type: string
          description: What the list leaves out, or why a filter can match nothing.
    Page_Policy:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - id
            - project
            - name
            - rego
            - modules
            - created_by
            - created_at
            properties:
              created_at:
                type: string
                format: date-time
              created_by:
                type: string
              id:
                type: string
                format: uuid
                description: It changes whenever the policy does.
              modules:
                type: object
                additionalProperties:
                  type: string
                propertyNames:
                  type: string
              name:
                type: string
              project:
                type: string
              rego:
                type: string
              workspaces:
                type:
                - string
                - 'null'
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
        notes:
          type: array
          items:
            type: string
          description: What the list leaves out, or why a filter can match nothing.
    Page_Project:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - name
            - require_lock
            - plan_lock_seconds
            - plans_block
            - drift_valid_seconds
            - purge_after_days
            - retention
            - created_by
            - created_at
            properties:
              created_at:
                type: string
                format: date-time
              created_by:
                type: string
              delete_empty:
                type:
                - string
                - 'null'
              delete_empty_after_days:
                type:
                - integer
                - 'null'
                format: int32
              drift_valid_seconds:
                type: integer
                format: int32
              name:
                type: string
              plan_lock_seconds:
                type: integer
                format: int32
              plans_block:
                type: boolean
              purge_after_days:
                type: integer
                format: int32
              require_lock:
                type: boolean
              retention:
                $ref: '#/components/schemas/Retention'
                description: 'Without its two `delete_empty` fields, which stand beside it: earlier commands refuse them within it.'
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
        notes:
          type: array
          items:
            type: string
          description: What the list leaves out, or why a filter can match nothing.
    Page_Protection:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - id
            - project
            - workspaces
            - approvals
            - keep
            - created_by
            - created_at
            properties:
              approvals:
                type: integer
                format: int32
              created_at:
                type: string
                format: date-time
              created_by:
                type: string
              id:
                type: string
                format: uuid
              keep:
                type: array
                items:
                  type: string
              max_destroy:
                type:
                - integer
                - 'null'
                format: int32
              project:
                type: string
              workspaces:
                type: string
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
        notes:
          type: array
          items:
            type: string
          description: What the list leaves out, or why a filter can match nothing.
    Page_RefusedWrite:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - id
            - code
            - detail
            - serial
            - lineage
            - format
            - size
            - sha256
            - principal
            - created_at
            - last_sent_at
            - expires_at
            properties:
              base_version:
                type:
                - integer
                - 'null'
                format: int64
                description: The version that its writer last read or wrote; 0 for no state. Null where that is not known.
              ci:
                oneOf:
                - $ref: '#/components/schemas/Ci'
                - type: 'null'
              code:
                type: string
                description: The error code that its latest sender got.
              created_at:
                type: string
                format: date-time
              detail:
                type: string
              expires_at:
                type: string
                format: date-time
              first_sending:
                oneOf:
                - $ref: '#/components/schemas/Sending'
                  description: |-
                    Given if someone else has sent the same bytes since, or they were sent again after a merge or a promotion.
                    `lock_id`, `base_version` and `created_at` are those of this first sending.
                - type: 'null'
              format:
                $ref: '#/components/schemas/Format'
              id:
                type: string
                format: uuid
              last_sent_at:
                type: string
                format: date-time
              lineage:
                type: string
              lock_id:
                type:
                - string
                - 'null'
              principal:
                type: string
              principal_name:
                type:
                - string
                - 'null'
                description: A person's email or name, as the issuer gave it then.
              promoted_version:
                type:
                - integer
                - 'null'
                format: int64
                description: The version that it became, or was merged into.
              redacted:
                type: boolean
                description: It holds a marker where a secret was.
              reopened:
                type: boolean
                description: It was sent again after it had become that version, and so waits for a decision again.
              rolled_back:
                type: boolean
                description: A rollback has gone back to before that version.
              serial:
                type: integer
                format: int64
              sha256:
                type: string
                description: In hex. Someone who may not read the state gets a keyed hash, equal for equal bytes within one workspace.
              size:
                type: integer
                format: int64
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
        notes:
          type: array
          items:
            type: string
          description: What the list leaves out, or why a filter can match nothing.
    Page_SharedObject:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            description: One real object that is managed more than once. A destroy at one owner takes it from the others.
            required:
            - type
            - owners
            properties:
              owners:
                type: array
                items:
                  $ref: '#/components/schemas/Owner'
              type:
                type: string
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
        notes:
          type: array
          items:
            type: string
          description: What the list leaves out, or why a filter can match nothing.
    Page_StoredPlan:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - id
            - project
            - workspace
            - status
            - base_version
            - created_at
            - expires_at
            - has_file
            - author
            - summary
            - is_judged
            - protected
            - approvals_needed
            - approvals
            properties:
              approvals:
                type: array
                items:
                  $ref: '#/components/schemas/PlanDecision'
              approvals_needed:
                type: integer
                minimum: 0
              author:
                type: string
              author_name:
                type:
                - string
                - 'null'
                description: A person's email or name, as the issuer gave it then.
              base_version:
                type: integer
                format: int64
                description: The version that it was made from; 0 for no state.
              ci:
                oneOf:
                - $ref: '#/components/schemas/Ci'
                  description: What the author's CI system vouches for.
                - type: 'null'
              client_version:
                type:
                - string
                - 'null'
              commit:
                type:
                - string
                - 'null'
                description: By the author's own word.
              created_at:
                type: string
                format: date-time
              expires_at:
                type: string
                format: date-time
              has_file:
                type: boolean
                description: Its file and its values are still kept.
              id:
                type: string
                format: uuid
              is_judged:
                type: boolean
                description: False from a change of the protections or policies until it has been judged again, which reading it does.
              project:
                type: string
              protected:
                type: boolean
                description: Whether a protection covers its workspace now.
              rejection:
                oneOf:
                - $ref: '#/components/schemas/PlanDecision'
                - type: 'null'
              run:
                oneOf:
                - $ref: '#/components/schemas/PlanRun'
                - type: 'null'
              status:
                $ref: '#/components/schemas/PlanStatus'
              summary:
                $ref: '#/components/schemas/PlanSummary'
              workspace:
                type: string
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
        notes:
          type: array
          items:
            type: string
          description: What the list leaves out, or why a filter can match nothing.
    Page_Token:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - id
            - principal
            - project
            - name
            - role
            - sensitive_outputs
            - created_by
            - created_at
            - expires_at
            properties:
              approver:
                type: boolean
              auditor:
                type: boolean
              created_at:
                type: string
                format: date-time
              created_by:
                type: string
              expires_at:
                type: string
                format: date-time
              id:
                type: string
                format: uuid
              last_used_at:
                type:
                - string
                - 'null'
                format: date-time
                description: To the minute.
              name:
                type: string
              principal:
                type: string
                description: The name under which the token acts.
              project:
                type: string
              revoked_at:
                type:
                - string
                - 'null'
                format: date-time
              role:
                $ref: '#/components/schemas/Role'
              sensitive_outputs:
                type: boolean
              workspaces:
                type:
                - string
                - 'null'
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
        notes:
          type: array
          items:
            type: string
          description: What the list leaves out, or why a filter can match nothing.
    Page_VersionInfo:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - version
            - run
            - serial
            - lineage
            - format
            - size
            - sha256
            - principal
            - created_at
            - origin
            properties:
              added:
                type:
                - integer
                - 'null'
                format: int32
              approved_by:
                type: array
                items:
                  type: string
                description: Those who approved that plan.
              base_version:
                type:
                - integer
                - 'null'
                format: int64
                description: The version that its writer last read or wrote; 0 for no state. Null where that is not known.
              changed:
                type:
                - integer
                - 'null'
                format: int32
              ci:
                oneOf:
                - $ref: '#/components/schemas/Ci'
                - type: 'null'
              client_version:
                type:
                - string
                - 'null'
              created_at:
                type: string
                format: date-time
              format:
                $ref: '#/components/schemas/Format'
              lineage:
                type: string
              lock_id:
                type:
                - string
                - 'null'
              lock_operation:
                type:
                - string
                - 'null'
              lock_who:
                type:
                - string
                - 'null'
              moved:
                type:
                - integer
                - 'null'
                format: int32
              origin:
                $ref: '#/components/schemas/Origin'
              overridden:
                type: boolean
                description: An admin wrote it to a protected workspace without a plan, for `reason`.
              plan:
                type:
                - string
                - 'null'
                format: uuid
                description: The stored plan that its run applied.
              principal:
                type: string
              principal_name:
                type:
                - string
                - 'null'
                description: A person's email or name, as the issuer gave it then.
              pushed:
                type: boolean
                description: 'With the origin `import`: a file that someone pushed, and no copy of another backend''s history.'
              reason:
                type:
                - string
                - 'null'
              redacted:
                type: boolean
                description: It holds a marker where a secret was.
              removed:
                type:
                - integer
                - 'null'
                format: int32
              resources:
                type:
                - integer
                - 'null'
                format: int32
                description: Instances. Null, like the counts of changes, where a state cannot be looked into.
              run:
                type: integer
                format: int64
                description: The first version written under the same lock.
              serial:
                type: integer
                format: int64
              sha256:
                type: string
                description: In hex. Someone who may not read the state gets a keyed hash, equal for equal bytes within one workspace.
              size:
                type: integer
                format: int64
              source_version:
                type:
                - integer
                - 'null'
                format: int64
                description: The version that a rollback copied.
              surgery:
                oneOf:
                - $ref: '#/components/schemas/Surgery'
                - type: 'null'
              version:
                type: integer
                format: int64
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
        notes:
          type: array
          items:
            type: string
          description: What the list leaves out, or why a filter can match nothing.
    Page_Webhook:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - id
            - project
            - origin
            - events
            - format
            - created_by
            - created_at
            properties:
              created_at:
                type: string
                format: date-time
              created_by:
                type: string
              disabled_at:
                type:
                - string
                - 'null'
                format: date-time
                description: When its receiver answered 410. It gets no events until a test is accepted.
              events:
                type: array
                items:
                  $ref: '#/components/schemas/Topic'
                description: Empty for all.
              format:
                $ref: '#/components/schemas/PayloadFormat'
              id:
                type: string
                format: uuid
              origin:
                type: string
                description: The URL's scheme, host and port. The rest may be a secret.
              paused_until:
                type:
                - string
                - 'null'
                format: date-time
                description: The end of the last pause that its receiver asked for. Events wait meanwhile.
              project:
                type: string
              url_variable:
                type:
                - string
                - 'null'
                description: The variable that holds its address, if a project's file has named one.
              workspaces:
                type:
                - string
                - 'null'
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
        notes:
          type: array
          items:
            type: string
          description: What the list leaves out, or why a filter can match nothing.
    Page_WorkspaceChange:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - project
            - workspace
            - at
            - kind
            - version
            - principal
            properties:
              at:
                type: string
                format: date-time
                description: For a run, the time of its latest version.
              ci:
                oneOf:
                - $ref: '#/components/schemas/Ci'
                - type: 'null'
              former_name:
                type:
                - string
                - 'null'
                description: 'For a rename: the name that it gave up, if the caller has a role on that name.'
              kind:
                $ref: '#/components/schemas/ChangeKind'
              principal:
                type: string
              principal_name:
                type:
                - string
                - 'null'
                description: A person's email or name, as the issuer gave it then.
              project:
                type: string
              reason:
                type:
                - string
                - 'null'
              run:
                oneOf:
                - $ref: '#/components/schemas/RunSummary'
                - type: 'null'
              version:
                type: integer
                format: int64
                description: The workspace's last version afterwards; 0 for none.
              workspace:
                type: string
                description: Its name of today.
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
        notes:
          type: array
          items:
            type: string
          description: What the list leaves out, or why a filter can match nothing.
    Page_WorkspaceInfo:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - project
            - name
            - refused_writes
            - drift
            properties:
              declared:
                type: boolean
                description: It was created by name, and so exists even while it holds no state.
              deleted_at:
                type:
                - string
                - 'null'
                format: date-time
              drift:
                $ref: '#/components/schemas/Drift'
              freeze:
                oneOf:
                - $ref: '#/components/schemas/Freeze'
                - type: 'null'
              is_empty:
                type:
                - boolean
                - 'null'
                description: The state provably has no resources and no outputs.
              is_old_name:
                type: boolean
                description: It is the old name of a renamed workspace, and is listed for the refused writes that were sent to it.
              lineage:
                type:
                - string
                - 'null'
              lock:
                oneOf:
                - $ref: '#/components/schemas/LockInfo'
                - type: 'null'
              name:
                type: string
              project:
                type: string
              protected:
                type: boolean
                description: It changes only through an approved plan.
              purge_at:
                type:
                - string
                - 'null'
                format: date-time
              refused_writes:
                type: integer
                format: int64
                description: Those that no one has merged, promoted or discarded.
              resources:
                type:
                - integer
                - 'null'
                format: int32
              serial:
                type:
                - integer
                - 'null'
                format: int64
              size:
                type:
                - integer
                - 'null'
                format: int64
              stamp:
                type: string
                description: It changes with the state, an apply's lock, the freeze and the refused writes. For `Statehouse-Expect`.
              tags:
                $ref: '#/components/schemas/Tags'
              updated_at:
                type:
                - string
                - 'null'
                format: date-time
              updated_by:
                type:
                - string
                - 'null'
              version:
                type:
                - integer
                - 'null'
                format: int64
                description: The current version. Null, like the fields that describe it, when there is no state.
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
        notes:
          type: array
          items:
            type: string
          description: What the list leaves out, or why a filter can match nothing.
    PastWorkspace:
      type: object
      description: A workspace, with the version that was current at a past time.
      required:
      - project
      - name
      - version
      - serial
      - lineage
      - size
      - updated_at
      - updated_by
      - purged
      - redacted
      properties:
        current_version:
          type:
          - integer
          - 'null'
          format: int64
          description: The version that is current now. Null if the workspace is deleted.
        lineage:
          type: string
        name:
          type: string
          description: Its name of today.
        project:
          type: string
        purged:
          type: boolean
          description: That version can no longer be read.
        redacted:
          type: boolean
          description: It holds a marker where a secret was.
        resources:
          type:
          - integer
          - 'null'
          format: int32
        serial:
          type: integer
          format: int64
        size:
          type: integer
          format: int64
        updated_at:
          type: string
          format: date-time
        updated_by:
          type: string
        version:
          type: integer
          format: int64
    PayloadFormat:
      type: string
      enum:
      - json
      - slack
    PlanDecision:
      type: object
      required:
      - principal
      - at
      - counts
      properties:
        at:
          type: string
          format: date-time
        comment:
          type:
          - string
          - 'null'
        counts:
          type: boolean
          description: False for an approval whose giver has lost the right.
        principal:
          type: string
        principal_name:
          type:
          - string
          - 'null'
    PlanFinding:
      type: object
      required:
      - severity
      - kind
      - text
      properties:
        kind:
          $ref: '#/components/schemas/FindingKind'
        message:
          type:
          - string
          - 'null'
          description: The policy's own words, with known secrets masked. Only for readers, and until the plan expires.
        policy:
          type:
          - string
          - 'null'
          description: The policy's name.
        severity:
          $ref: '#/components/schemas/Severity'
        text:
          type: string
          description: It holds no value.
    PlanReview:
      allOf:
      - $ref: '#/components/schemas/StoredPlan'
      - type: object
        required:
        - findings
        - changes
        - outputs
        - drift
        - provisioners
        - notes
        properties:
          changes:
            type: array
            items:
              $ref: '#/components/schemas/PlannedChange'
            description: Destroys and replacements first, then by module.
          drift:
            type: array
            items:
              $ref: '#/components/schemas/PlannedChange'
            description: What changed outside of the configuration since the last apply.
          findings:
            type: array
            items:
              $ref: '#/components/schemas/PlanFinding'
            description: Denials first.
          notes:
            type: array
            items:
              type: string
            description: What the review does not cover.
          outputs:
            type: array
            items:
              $ref: '#/components/schemas/PlannedChange'
          provisioners:
            type: array
            items:
              $ref: '#/components/schemas/Provisioner'
    PlanRun:
      type: object
      required:
      - principal
      - lock_id
      - approved_by
      - started_at
      - was_forced
      - compared
      - unplanned
      - unplanned_count
      - missing
      - missing_count
      properties:
        approved_by:
          type: array
          items:
            type: string
          description: Those whose approvals counted when it began.
        ci:
          oneOf:
          - $ref: '#/components/schemas/Ci'
          - type: 'null'
        compared:
          type: boolean
          description: False if a state could not be looked into, as when it is encrypted.
        ended_at:
          type:
          - string
          - 'null'
          format: date-time
          description: When its lock ended.
        lock_id:
          type: string
        missing:
          type: array
          items:
            type: string
          description: 'Addresses whose planned change did not reach the state: the first hundred.'
        missing_count:
          type: integer
          minimum: 0
        principal:
          type: string
        principal_name:
          type:
          - string
          - 'null'
        started_at:
          type: string
          format: date-time
        succeeded:
          type:
          - boolean
          - 'null'
          description: What the run reported of its client. Null if it never did.
        unplanned:
          type: array
          items:
            type: string
          description: 'Addresses that the state gained or lost although the plan did not say so: the first hundred.'
        unplanned_count:
          type: integer
          minimum: 0
        version:
          type:
          - integer
          - 'null'
          format: int64
          description: The last version that it wrote.
        was_forced:
          type: boolean
          description: Its lock was forced open.
    PlanStatus:
      type: string
      description: Only an `approved` plan can be applied. The first three may still change into each other.
      enum:
      - pending
      - denied
      - approved
      - rejected
      - stale
      - applying
      - applied
      - partly_applied
      - deviated
    PlanSummary:
      type: object
      description: How many instances and outputs change.
      required:
      - create
      - update
      - replace
      - delete
      - forget
      - import
      - move
      - outputs
      - drifted
      - is_empty
      - is_partial
      properties:
        create:
          type: integer
          minimum: 0
        delete:
          type: integer
          minimum: 0
        drifted:
          type: integer
          description: Instances that changed outside of the configuration, which the apply records in the state.
          minimum: 0
        forget:
          type: integer
          minimum: 0
        import:
          type: integer
          description: These two count an instance that also changes.
          minimum: 0
        is_empty:
          type: boolean
          description: All of the above are 0.
        is_partial:
          type: boolean
          description: Terraform says that it was made with `-target`. OpenTofu does not say.
        move:
          type: integer
          minimum: 0
        outputs:
          type: integer
          minimum: 0
        replace:
          type: integer
          minimum: 0
        update:
          type: integer
          minimum: 0
    PlannedAction:
      type: string
      description: In the order of a review. `forget` takes an object out of the state, and leaves it standing.
      enum:
      - delete
      - replace
      - forget
      - create
      - update
      - import
      - move
      - read
    PlannedChange:
      type: object
      required:
      - address
      - action
      properties:
        action:
          $ref: '#/components/schemas/PlannedAction'
        address:
          type: string
        creates_first:
          type: boolean
          description: A replacement with `create_before_destroy`.
        cut:
          type: boolean
          description: More of it changes than is listed, since the plan is too large.
        deposed:
          type:
          - string
          - 'null'
          description: The key of a deposed object, which shares its address with its replacement.
        forced_by:
          type: array
          items:
            type: string
          description: The attributes that force a replacement.
        imports:
          type: boolean
          description: It is imported before its action.
        module:
          type:
          - string
          - 'null'
          description: Absent for the root module.
        paths:
          type: array
          items:
            type: string
          description: The attributes that change. Empty for a create or a delete.
        previous_address:
          type:
          - string
          - 'null'
          description: Where a `moved` block takes it from.
        reason:
          type:
          - string
          - 'null'
          description: The client's `action_reason`, like `delete_because_no_resource_config`.
        unknown:
          type: array
          items:
            type: string
          description: The attributes whose value is known only after the apply. For a create, only with `values=true`.
        values:
          type: array
          items:
            $ref: '#/components/schemas/ValueDiff'
          description: Only with `values=true`.
    Policy:
      type: object
      required:
      - id
      - project
      - name
      - rego
      - modules
      - created_by
      - created_at
      properties:
        created_at:
          type: string
          format: date-time
        created_by:
          type: string
        id:
          type: string
          format: uuid
          description: It changes whenever the policy does.
        modules:
          type: object
          additionalProperties:
            type: string
          propertyNames:
            type: string
        name:
          type: string
        project:
          type: string
        rego:
          type: string
        workspaces:
          type:
          - string
          - 'null'
    PolicyDraft:
      type: object
      required:
      - rego
      properties:
        modules:
          type: object
          description: Further Rego files by name, such as libraries that it imports.
          additionalProperties:
            type: string
          propertyNames:
            type: string
        rego:
          type: string
      additionalProperties: false
    PolicyTrial:
      type: object
      required:
      - denied
      - findings
      properties:
        denied:
          type: boolean
        findings:
          type: array
          items:
            $ref: '#/components/schemas/PlanFinding'
    Problem:
      type: object
      description: An RFC 9457 problem. When a lock is in the way, its holder's lock body is merged in.
      required:
      - type
      - title
      - status
      - code
      - detail
      properties:
        code:
          type: string
          description: Stable across releases. docs/protocol.md lists the codes.
        detail:
          type: string
          description: What went wrong, and what to do.
        pointer:
          type:
          - string
          - 'null'
          description: The part of the request that is at fault, as a JSON Pointer, where the server can tell.
        status:
          type: integer
          format: int32
          minimum: 0
        title:
          type: string
        type:
          type: string
        versions:
          type: array
          items:
            type: integer
            format: int64
          description: 'For `ambiguous_serial`: the versions to choose from.'
    Project:
      type: object
      required:
      - name
      - require_lock
      - plan_lock_seconds
      - plans_block
      - drift_valid_seconds
      - purge_after_days
      - retention
      - created_by
      - created_at
      properties:
        created_at:
          type: string
          format: date-time
        created_by:
          type: string
        delete_empty:
          type:
          - string
          - 'null'
        delete_empty_after_days:
          type:
          - integer
          - 'null'
          format: int32
        drift_valid_seconds:
          type: integer
          format: int32
        name:
          type: string
        plan_lock_seconds:
          type: integer
          format: int32
        plans_block:
          type: boolean
        purge_after_days:
          type: integer
          format: int32
        require_lock:
          type: boolean
        retention:
          $ref: '#/components/schemas/Retention'
          description: 'Without its two `delete_empty` fields, which stand beside it: earlier commands refuse them within it.'
    ProjectSettings:
      type: object
      description: The settings to change. The others stay as they are.
      properties:
        drift_valid_seconds:
          type:
          - integer
          - 'null'
          format: int32
          description: How long a drift check counts.
          minimum: 1
        plan_lock_seconds:
          type:
          - integer
          - 'null'
          format: int32
          description: How long a plan's lock lasts.
          maximum: 604800
          minimum: 1
        plans_block:
          type:
          - boolean
          - 'null'
          description: Whether a plan's lock holds up other runs. Either way, a plan waits for an apply.
        purge_after_days:
          type:
          - integer
          - 'null'
          format: int32
          description: How long a workspace that an admin deleted can be restored. Only a longer time reaches those deleted already.
          maximum: 36500
          minimum: 1
        require_lock:
          type:
          - boolean
          - 'null'
          description: Refuse writes that are made without a lock.
        retention:
          oneOf:
          - $ref: '#/components/schemas/Retention'
            description: Replaces the whole policy.
          - type: 'null'
      additionalProperties: false
    Protection:
      type: object
      required:
      - id
      - project
      - workspaces
      - approvals
      - keep
      - created_by
      - created_at
      properties:
        approvals:
          type: integer
          format: int32
        created_at:
          type: string
          format: date-time
        created_by:
          type: string
        id:
          type: string
          format: uuid
        keep:
          type: array
          items:
            type: string
        max_destroy:
          type:
          - integer
          - 'null'
          format: int32
        project:
          type: string
        workspaces:
          type: string
    Provisioner:
      type: object
      description: Commands that the apply may run.
      required:
      - address
      - type
      - is_constant
      properties:
        address:
          type: string
          description: The resource block, or one of Terraform's actions.
        command:
          type:
          - string
          - 'null'
          description: Only with `values=true`, and only if it is a constant and holds no known secret.
        is_constant:
          type: boolean
          description: The plan holds its command.
        references:
          type: array
          items:
            type: string
          description: What a command that is no constant is made from, like `var.region`. The first ten.
        type:
          type: string
          description: Like `local-exec`, or `action`.
    Pruned:
      type: object
      required:
      - workspace
      - versions
      properties:
        versions:
          type: array
          items:
            type: integer
            format: int64
          description: Newest first.
        workspace:
          type: string
    Purged:
      type: object
      required:
      - version
      - refused_writes
      - other_refused_writes
      - copies
      properties:
        copies:
          type: array
          items:
            type: integer
            format: int64
          description: Other versions with the same content, such as rollbacks to it. They remain.
        other_plans:
          type: array
          items:
            type: string
            format: uuid
          description: Later plans, whose files and values remain.
        other_refused_writes:
          type: array
          items:
            type: string
            format: uuid
          description: Refused writes that remain. One may differ from it only by serial.
        plans:
          type: array
          items:
            type: string
            format: uuid
          description: Plans that were made from it or before it. Their files and values went with it.
        refused_writes:
          type: array
          items:
            type: string
            format: uuid
          description: Refused writes with the same content, which went with it.
        version:
          type: integer
          format: int64
    Redacted:
      type: object
      description: What one request changed.
      required:
      - versions
      - refused_writes
      - plans
      - records
      - remaining
      properties:
        plans:
          type: array
          items:
            type: string
            format: uuid
        records:
          type: integer
          minimum: 0
        refused_writes:
          type: array
          items:
            type: string
            format: uuid
        remaining:
          type: array
          items:
            type: integer
            format: int64
          description: Versions that the request had no time for. Send them again.
        versions:
          type: array
          items:
            type: integer
            format: int64
    Redaction:
      type: object
      description: 'It can be sent again at any time: what is redacted already stays as it is.'
      required:
      - secret
      properties:
        plans:
          type: array
          items:
            type: string
            format: uuid
          description: Those that hold the secret lose their file and their values.
        reason:
          type:
          - string
          - 'null'
          description: For the audit trail.
        refused_writes:
          type: array
          items:
            type: string
            format: uuid
        secret:
          type: string
          format: password
        versions:
          type: array
          items:
            type: integer
            format: int64
        workspace:
          type:
          - string
          - 'null'
          description: Its records are redacted too, unless its current state holds the secret. Without a workspace, the project's own records are.
      additionalProperties: false
    RefusedWrite:
      type: object
      required:
      - id
      - code
      - detail
      - serial
      - lineage
      - format
      - size
      - sha256
      - principal
      - created_at
      - last_sent_at
      - expires_at
      properties:
        base_version:
          type:
          - integer
          - 'null'
          format: int64
          description: The version that its writer last read or wrote; 0 for no state. Null where that is not known.
        ci:
          oneOf:
          - $ref: '#/components/schemas/Ci'
          - type: 'null'
        code:
          type: string
          description: The error code that its latest sender got.
        created_at:
          type: string
          format: date-time
        detail:
          type: string
        expires_at:
          type: string
          format: date-time
        first_sending:
          oneOf:
          - $ref: '#/components/schemas/Sending'
            description: |-
              Given if someone else has sent the same bytes since, or they were sent again after a merge or a promotion.
              `lock_id`, `base_version` and `created_at` are those of this first sending.
          - type: 'null'
        format:
          $ref: '#/components/schemas/Format'
        id:
          type: string
          format: uuid
        last_sent_at:
          type: string
          format: date-time
        lineage:
          type: string
        lock_id:
          type:
          - string
          - 'null'
        principal:
          type: string
        principal_name:
          type:
          - string
          - 'null'
          description: A person's email or name, as the issuer gave it then.
        promoted_version:
          type:
          - integer
          - 'null'
          format: int64
          description: The version that it became, or was merged into.
        redacted:
          type: boolean
          description: It holds a marker where a secret was.
        reopened:
          type: boolean
          description: It was sent again after it had become that version, and so waits for a decision again.
        rolled_back:
          type: boolean
          description: A rollback has gone back to before that version.
        serial:
          type: integer
          format: int64
        sha256:
          type: string
          description: In hex. Someone who may not read the state gets a keyed hash, equal for equal bytes within one workspace.
        size:
          type: integer
          format: int64
    Reindexed:
      type: object
      required:
      - instances
      properties:
        instances:
          type: integer
          minimum: 0
    Relocation:
      type: object
      description: An address in the source, and what it becomes in the target.
      required:
      - from
      - to
      properties:
        from:
          type: string
        to:
          type: string
    RemovedGrant:
      allOf:
      - $ref: '#/components/schemas/Grant'
      - type: object
        properties:
          creators_to_review:
            type: array
            items:
              type: string
            description: Who may have used this grant's admin role to create tokens, grants or webhooks, which outlive it.
          twins:
            type: array
            items:
              type: string
              format: uuid
            description: Grants that were the same but for their ID, and went with it.
    Rename:
      type: object
      required:
      - name
      properties:
        dry_run:
          type: boolean
          description: Check, and change nothing.
        name:
          type: string
          description: The new name, in the same project.
        reason:
          type:
          - string
          - 'null'
          description: For whoever reads the history.
        unprotect:
          type: boolean
          description: Rename it although the new name is less protected. It needs `admin` on the whole project, and is announced.
      additionalProperties: false
    Repair:
      type: object
      properties:
        allow_redacted:
          type: boolean
          description: Make it the current state although it holds a marker where a secret was.
        dry_run:
          type: boolean
        expect_version:
          type:
          - integer
          - 'null'
          format: int64
          description: Refuse unless this is still the current version; 0 for none.
        reason:
          type:
          - string
          - 'null'
      additionalProperties: false
    Repaired:
      allOf:
      - $ref: '#/components/schemas/Diff'
      - type: object
        required:
        - dry_run
        - previous_version
        - version
        - serial
        - forgets
        - reclaims
        - consumers
        - warnings
        properties:
          consumers:
            type: array
            items:
              $ref: '#/components/schemas/Affected'
            description: The workspaces that read outputs which change, among those that the caller may see.
          dry_run:
            type: boolean
          forgets:
            type: array
            items:
              type: string
            description: Objects that the state will no longer know. They still exist, unmanaged.
          owned_elsewhere:
            type: array
            items:
              $ref: '#/components/schemas/OwnedElsewhere'
            description: 'Only in a dry run: those of `forgets` and `reclaims` that another workspace owns, if the caller may read it.'
          previous_version:
            type: integer
            format: int64
            description: The version that was current; 0 for none. Pass it as `expect_version`.
          reclaims:
            type: array
            items:
              type: string
            description: Objects that the state will claim again. They may have been destroyed since.
          redacted:
            type: boolean
            description: The new state holds a marker where a secret was.
          serial:
            type: integer
            format: int64
          source_version:
            type:
            - integer
            - 'null'
            format: int64
            description: The version that a rollback copies.
          version:
            type: integer
            format: int64
            description: The new version, and its serial.
          warnings:
            type: array
            items:
              type: string
      description: What a repair did or, in a dry run, would do.
    ResourceMode:
      type: string
      enum:
      - managed
      - data
    Retention:
      type: object
      description: Empty keeps everything. With both `keep_` fields set, a version goes only when neither keeps it.
      properties:
        delete_empty:
          type:
          - string
          - 'null'
          description: Delete the workspaces that match this glob once they are provably empty, and idle.
        delete_empty_after_days:
          type:
          - integer
          - 'null'
          format: int32
          description: How many days such a workspace must have been idle.
          maximum: 36500
          minimum: 1
        keep_days:
          type:
          - integer
          - 'null'
          format: int32
          description: Keep a version for this many days after it is replaced.
          maximum: 36500
          minimum: 1
        keep_versions:
          type:
          - integer
          - 'null'
          format: int32
          description: Keep this many of each workspace's newest versions, and the last version of as many runs.
          minimum: 1
        thin_runs_after_days:
          type:
          - integer
          - 'null'
          format: int32
          description: After this many days, keep only the last snapshot of a finished run.
          maximum: 36500
          minimum: 0
      additionalProperties: false
    RetentionReport:
      type: object
      required:
      - dry_run
      - workspaces
      properties:
        deleted:
          type: array
          items:
            type: string
          description: The workspaces that were deleted as empty and idle.
        dry_run:
          type: boolean
        warnings:
          type: array
          items:
            type: string
          description: What may not be as it was meant.
        workspaces:
          type: array
          items:
            $ref: '#/components/schemas/Pruned'
    RetentionRun:
      type: object
      properties:
        dry_run:
          type: boolean
        retention:
          oneOf:
          - $ref: '#/components/schemas/Retention'
            description: 'With `dry_run`: a policy to try in place of the project''s.'
          - type: 'null'
      additionalProperties: false
    RevokeRequest:
      type: object
      required:
      - token
      properties:
        token:
          type: string
    Revoked:
      type: object
      required:
      - revoked
      - remaining_grants
      properties:
        remaining_grants:
          type: array
          items:
            type: string
            format: uuid
          description: 'Grants from the same source: the principal or token, or any token that descends from it. They still hold.'
        remaining_tokens:
          type: array
          items:
            type: string
            format: uuid
          description: 'Tokens that still work: those that a revoked token made, or the creator itself if it is a token.'
        remaining_webhooks:
          type: array
          items:
            type: string
            format: uuid
          description: Webhooks from the same source. They are still called.
        revoked:
          type: array
          items:
            type: string
            format: uuid
          description: The tokens that this request revoked.
        warnings:
          type: array
          items:
            type: string
          description: What may not be as it was meant.
    Right:
      type: object
      description: A role on a project, or on those of its workspaces that match a glob.
      required:
      - project
      - role
      - sensitive_outputs
      properties:
        approver:
          type: boolean
        auditor:
          type: boolean
        project:
          type: string
        role:
          $ref: '#/components/schemas/Role'
        sensitive_outputs:
          type: boolean
        workspaces:
          type:
          - string
          - 'null'
          description: Absent for the whole project.
    Role:
      type: string
      description: 'From `viewer` up, each role includes the ones before it. `outputs` stands apart: a viewer sees no values.'
      enum:
      - outputs
      - viewer
      - reader
      - planner
      - writer
      - admin
    Rollback:
      type: object
      properties:
        allow_redacted:
          type: boolean
          description: Make it the current state although it holds a marker where a secret was.
        dry_run:
          type: boolean
        expect_version:
          type:
          - integer
          - 'null'
          format: int64
          description: Refuse unless this is still the current version; 0 for none.
        reason:
          type:
          - string
          - 'null'
          description: Required, unless it is a dry run.
        serial:
          type:
          - integer
          - 'null'
          format: int64
          description: Give this or `version`.
        version:
          type:
          - integer
          - 'null'
          format: int64
      additionalProperties: false
    RunReport:
      type: object
      required:
      - session
      - succeeded
      properties:
        session:
          type: string
          format: uuid
        succeeded:
          type: boolean
          description: Whether the client exited with 0.
      additionalProperties: false
    RunSummary:
      type: object
      required:
      - first_version
      - first_serial
      - serial
      - base_version
      - base_purged
      - purged
      - redacted
      - origin
      - pushed
      - approved_by
      - overridden
      properties:
        approved_by:
          type: array
          items:
            type: string
        base_purged:
          type: boolean
          description: Whether that version, or the run's own last one, can no longer be read.
        base_version:
          type: integer
          format: int64
          description: The version that it started from; 0 for no state, as after a deletion.
        counts:
          oneOf:
          - $ref: '#/components/schemas/ChangeCounts'
            description: Of instances, summed over its versions. Null where a state cannot be looked into.
          - type: 'null'
        first_serial:
          type: integer
          format: int64
        first_version:
          type: integer
          format: int64
        lock_operation:
          type:
          - string
          - 'null'
        lock_who:
          type:
          - string
          - 'null'
          description: The user name that the client gave. `principal` is what the server verified.
        origin:
          $ref: '#/components/schemas/Origin'
        overridden:
          type: boolean
          description: An admin wrote it to a protected workspace without a plan.
        plan:
          type:
          - string
          - 'null'
          format: uuid
          description: The stored plan that it applied.
        purged:
          type: boolean
        pushed:
          type: boolean
          description: 'With the origin `import`: a file that someone pushed.'
        redacted:
          type: boolean
          description: One of its versions holds a marker where a secret was.
        serial:
          type: integer
          format: int64
        source_version:
          type:
          - integer
          - 'null'
          format: int64
          description: The version that a rollback copied.
        surgery:
          oneOf:
          - $ref: '#/components/schemas/Surgery'
          - type: 'null'
    SecretFindings:
      type: object
      description: A search takes many requests. Each answers for a part of the project, which may hold no copy.
      required:
      - items
      - unsearched
      - marker
      - done
      - total
      properties:
        done:
          type: integer
          format: int64
          description: How far the whole search has come, in versions. Purged ones count too.
        items:
          type: array
          items:
            $ref: '#/components/schemas/SecretHolder'
        marker:
          type: string
          description: 'What stands for the secret: in `places`, and after a redaction.'
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` to go on. Null once the whole project is searched.
        total:
          type: integer
          format: int64
        unsearched:
          type: array
          items:
            $ref: '#/components/schemas/SecretHolder'
    SecretHolder:
      type: object
      description: Something that holds the secret, or that could not be searched.
      required:
      - deleted
      - kind
      - places
      - omitted
      properties:
        deleted:
          type: boolean
          description: The workspace is deleted.
        hindrance:
          oneOf:
          - $ref: '#/components/schemas/Hindrance'
            description: Null if it can be redacted.
          - type: 'null'
        id:
          type:
          - string
          - 'null'
          format: uuid
          description: Of a refused write or a plan.
        kind:
          $ref: '#/components/schemas/HolderKind'
        omitted:
          type: integer
          description: Further places, which are not listed.
          minimum: 0
        places:
          type: array
          items:
            $ref: '#/components/schemas/Sighting'
        version:
          type:
          - integer
          - 'null'
          format: int64
        workspace:
          type:
          - string
          - 'null'
          description: 'Null for the project''s own records: its audit trail, and the messages for its webhooks.'
    SecretSearch:
      type: object
      required:
      - secret
      properties:
        cursor:
          type:
          - string
          - 'null'
          description: The previous answer's `next_cursor`.
        secret:
          type: string
          format: password
          description: From 8 bytes to 16 KiB. White space around it is ignored.
      additionalProperties: false
    Sending:
      type: object
      required:
      - code
      - detail
      - principal
      properties:
        code:
          type: string
        detail:
          type: string
        principal:
          type: string
        principal_name:
          type:
          - string
          - 'null'
    Severity:
      type: string
      enum:
      - deny
      - warn
    SharedObject:
      type: object
      description: One real object that is managed more than once. A destroy at one owner takes it from the others.
      required:
      - type
      - owners
      properties:
        owners:
          type: array
          items:
            $ref: '#/components/schemas/Owner'
        type:
          type: string
    Sighting:
      type: object
      description: A place that holds the secret. Where its address or its path would show the secret, they show the marker.
      required:
      - path
      - is_name
      properties:
        address:
          type:
          - string
          - 'null'
          description: An instance, a resource or `output.NAME`. Null for other parts of the document.
        is_name:
          type: boolean
          description: It is in a name, such as a resource's or an attribute's, which a redaction leaves as it is.
        path:
          type: string
          description: An attribute's path. `@` starts a field that is no attribute, as in `@index_key`.
    StoredPlan:
      type: object
      required:
      - id
      - project
      - workspace
      - status
      - base_version
      - created_at
      - expires_at
      - has_file
      - author
      - summary
      - is_judged
      - protected
      - approvals_needed
      - approvals
      properties:
        approvals:
          type: array
          items:
            $ref: '#/components/schemas/PlanDecision'
        approvals_needed:
          type: integer
          minimum: 0
        author:
          type: string
        author_name:
          type:
          - string
          - 'null'
          description: A person's email or name, as the issuer gave it then.
        base_version:
          type: integer
          format: int64
          description: The version that it was made from; 0 for no state.
        ci:
          oneOf:
          - $ref: '#/components/schemas/Ci'
            description: What the author's CI system vouches for.
          - type: 'null'
        client_version:
          type:
          - string
          - 'null'
        commit:
          type:
          - string
          - 'null'
          description: By the author's own word.
        created_at:
          type: string
          format: date-time
        expires_at:
          type: string
          format: date-time
        has_file:
          type: boolean
          description: Its file and its values are still kept.
        id:
          type: string
          format: uuid
        is_judged:
          type: boolean
          description: False from a change of the protections or policies until it has been judged again, which reading it does.
        project:
          type: string
        protected:
          type: boolean
          description: Whether a protection covers its workspace now.
        rejection:
          oneOf:
          - $ref: '#/components/schemas/PlanDecision'
          - type: 'null'
        run:
          oneOf:
          - $ref: '#/components/schemas/PlanRun'
          - type: 'null'
        status:
          $ref: '#/components/schemas/PlanStatus'
        summary:
          $ref: '#/components/schemas/PlanSummary'
        workspace:
          type: string
    Surgery:
      type: string
      description: A merge has the origin `promote`, and a move the origin `import`.
      enum:
      - merge
      - move_in
      - move_out
    TagChange:
      type: object
      properties:
        add:
          $ref: '#/components/schemas/Tags'
          description: A tag with an empty value leaves the value of an existing one alone.
          default: {}
        cloud_project:
          type:
          - string
          - 'null'
          description: The `project` under which a `cloud` block lists the workspace. It stays as it is unless given.
          default: null
        remove:
          type: array
          items:
            type: string
          description: Keys, which are removed before any tag is added.
          default: []
      additionalProperties: false
    Tags:
      type: object
      description: Values by key. A plain tag has an empty value. As text, they are written `app,env=prod`.
      additionalProperties:
        type: string
      propertyNames:
        type: string
    Token:
      type: object
      required:
      - id
      - principal
      - project
      - name
      - role
      - sensitive_outputs
      - created_by
      - created_at
      - expires_at
      properties:
        approver:
          type: boolean
        auditor:
          type: boolean
        created_at:
          type: string
          format: date-time
        created_by:
          type: string
        expires_at:
          type: string
          format: date-time
        id:
          type: string
          format: uuid
        last_used_at:
          type:
          - string
          - 'null'
          format: date-time
          description: To the minute.
        name:
          type: string
        principal:
          type: string
          description: The name under which the token acts.
        project:
          type: string
        revoked_at:
          type:
          - string
          - 'null'
          format: date-time
        role:
          $ref: '#/components/schemas/Role'
        sensitive_outputs:
          type: boolean
        workspaces:
          type:
          - string
          - 'null'
    Topic:
      type: string
      enum:
      - version.created
      - version.mass_removal
      - write.refused
      - workspace.rolled_back
      - lock.forced
      - lock.stale
      - drift.found
      - drift.cleared
      - plan.pending
      - plan.approved
      - plan.deviated
      - protection.overridden
      - webhook.test
    Touch:
      type: object
      required:
      - address
      - action
      properties:
        action:
          $ref: '#/components/schemas/Action'
        address:
          type: string
        moved_from:
          type:
          - string
          - 'null'
          description: 'For a move within the state: the address that the object here had before, or has afterwards.'
        moved_to:
          type:
          - string
          - 'null'
    TypeInUse:
      type: object
      required:
      - type
      - instances
      - workspaces
      properties:
        instances:
          type: integer
          format: int64
        provider:
          type:
          - string
          - 'null'
        type:
          type: string
        workspaces:
          type: integer
          format: int64
    UncheckedReason:
      type: string
      enum:
      - never
      - too_long_ago
      - written_since
    ValueDiff:
      type: object
      required:
      - path
      - before
      - after
      - sensitive
      properties:
        after: {}
        before:
          description: Null if absent or masked. A number has all its digits, which may be more than a double holds.
        path:
          type: string
        sensitive:
          type: boolean
          description: Masked.
    VersionDiff:
      allOf:
      - $ref: '#/components/schemas/Diff'
      - type: object
        required:
        - from
        - to
        properties:
          from:
            type: integer
            format: int64
          note:
            type:
            - string
            - 'null'
            description: Says if a version that was not asked for is not the one that you would expect.
          to:
            type: integer
            format: int64
    VersionInfo:
      type: object
      required:
      - version
      - run
      - serial
      - lineage
      - format
      - size
      - sha256
      - principal
      - created_at
      - origin
      properties:
        added:
          type:
          - integer
          - 'null'
          format: int32
        approved_by:
          type: array
          items:
            type: string
          description: Those who approved that plan.
        base_version:
          type:
          - integer
          - 'null'
          format: int64
          description: The version that its writer last read or wrote; 0 for no state. Null where that is not known.
        changed:
          type:
          - integer
          - 'null'
          format: int32
        ci:
          oneOf:
          - $ref: '#/components/schemas/Ci'
          - type: 'null'
        client_version:
          type:
          - string
          - 'null'
        created_at:
          type: string
          format: date-time
        format:
          $ref: '#/components/schemas/Format'
        lineage:
          type: string
        lock_id:
          type:
          - string
          - 'null'
        lock_operation:
          type:
          - string
          - 'null'
        lock_who:
          type:
          - string
          - 'null'
        moved:
          type:
          - integer
          - 'null'
          format: int32
        origin:
          $ref: '#/components/schemas/Origin'
        overridden:
          type: boolean
          description: An admin wrote it to a protected workspace without a plan, for `reason`.
        plan:
          type:
          - string
          - 'null'
          format: uuid
          description: The stored plan that its run applied.
        principal:
          type: string
        principal_name:
          type:
          - string
          - 'null'
          description: A person's email or name, as the issuer gave it then.
        pushed:
          type: boolean
          description: 'With the origin `import`: a file that someone pushed, and no copy of another backend''s history.'
        reason:
          type:
          - string
          - 'null'
        redacted:
          type: boolean
          description: It holds a marker where a secret was.
        removed:
          type:
          - integer
          - 'null'
          format: int32
        resources:
          type:
          - integer
          - 'null'
          format: int32
          description: Instances. Null, like the counts of changes, where a state cannot be looked into.
        run:
          type: integer
          format: int64
          description: The first version written under the same lock.
        serial:
          type: integer
          format: int64
        sha256:
          type: string
          description: In hex. Someone who may not read the state gets a keyed hash, equal for equal bytes within one workspace.
        size:
          type: integer
          format: int64
        source_version:
          type:
          - integer
          - 'null'
          format: int64
          description: The version that a rollback copied.
        surgery:
          oneOf:
          - $ref: '#/components/schemas/Surgery'
          - type: 'null'
        version:
          type: integer
          format: int64
    Webhook:
      type: object
      required:
      - id
      - project
      - origin
      - events
      - format
      - created_by
      - created_at
      properties:
        created_at:
          type: string
          format: date-time
        created_by:
          type: string
        disabled_at:
          type:
          - string
          - 'null'
          format: date-time
          description: When its receiver answered 410. It gets no events until a test is accepted.
        events:
          type: array
          items:
            $ref: '#/components/schemas/Topic'
          description: Empty for all.
        format:
          $ref: '#/components/schemas/PayloadFormat'
        id:
          type: string
          format: uuid
        origin:
          type: string
          description: The URL's scheme, host and port. The rest may be a secret.
        paused_until:
          type:
          - string
          - 'null'
          format: date-time
          description: The end of the last pause that its receiver asked for. Events wait meanwhile.
        project:
          type: string
        url_variable:
          type:
          - string
          - 'null'
          description: The variable that holds its address, if a project's file has named one.
        workspaces:
          type:
          - string
          - 'null'
    Whoami:
      type: object
      required:
      - principal
      - server_admin
      - roles
      - notes
      - refusals
      properties:
        claims:
          type:
          - object
          - 'null'
          description: What the issuer or the certificate says. Null for a project's token.
        expires_at:
          type:
          - string
          - 'null'
          format: date-time
        notes:
          type: array
          items:
            type: string
          description: Why grants did not match.
        principal:
          type: string
        public_url:
          type:
          - string
          - 'null'
          description: The server's address as users see it, if it is configured.
        refusals:
          type: array
          items:
            $ref: '#/components/schemas/AuditEntry'
          description: The caller's latest refused requests, newest first. Clients print only a status; the reason is here.
        roles:
          type: array
          items:
            $ref: '#/components/schemas/Right'
        server_admin:
          type: boolean
    WorkspaceChange:
      type: object
      required:
      - project
      - workspace
      - at
      - kind
      - version
      - principal
      properties:
        at:
          type: string
          format: date-time
          description: For a run, the time of its latest version.
        ci:
          oneOf:
          - $ref: '#/components/schemas/Ci'
          - type: 'null'
        former_name:
          type:
          - string
          - 'null'
          description: 'For a rename: the name that it gave up, if the caller has a role on that name.'
        kind:
          $ref: '#/components/schemas/ChangeKind'
        principal:
          type: string
        principal_name:
          type:
          - string
          - 'null'
          description: A person's email or name, as the issuer gave it then.
        project:
          type: string
        reason:
          type:
          - string
          - 'null'
        run:
          oneOf:
          - $ref: '#/components/schemas/RunSummary'
          - type: 'null'
        version:
          type: integer
          format: int64
          description: The workspace's last version afterwards; 0 for none.
        workspace:
          type: string
          description: Its name of today.
    WorkspaceInfo:
      type: object
      required:
      - project
      - name
      - refused_writes
      - drift
      properties:
        declared:
          type: boolean
          description: It was created by name, and so exists even while it holds no state.
        deleted_at:
          type:
          - string
          - 'null'
          format: date-time
        drift:
          $ref: '#/components/schemas/Drift'
        freeze:
          oneOf:
          - $ref: '#/components/schemas/Freeze'
          - type: 'null'
        is_empty:
          type:
          - boolean
          - 'null'
          description: The state provably has no resources and no outputs.
        is_old_name:
          type: boolean
          description: It is the old name of a renamed workspace, and is listed for the refused writes that were sent to it.
        lineage:
          type:
          - string
          - 'null'
        lock:
          oneOf:
          - $ref: '#/components/schemas/LockInfo'
          - type: 'null'
        name:
          type: string
        project:
          type: string
        protected:
          type: boolean
          description: It changes only through an approved plan.
        purge_at:
          type:
          - string
          - 'null'
          format: date-time
        refused_writes:
          type: integer
          format: int64
          description: Those that no one has merged, promoted or discarded.
        resources:
          type:
          - integer
          - 'null'
          format: int32
        serial:
          type:
          - integer
          - 'null'
          format: int64
        size:
          type:
          - integer
          - 'null'
          format: int64
        stamp:
          type: string
          description: It changes with the state, an apply's lock, the freeze and the refused writes. For `Statehouse-Expect`.
        tags:
          $ref: '#/components/schemas/Tags'
        updated_at:
          type:
          - string
          - 'null'
          format: date-time
        updated_by:
          type:
          - string
          - 'null'
        version:
          type:
          - integer
          - 'null'
          format: int64
          description: The current version. Null, like the fields that describe it, when there is no state.
  responses:
    Problem:
      description: A problem, whose `code` is stable and whose `detail` says what to do
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
  securitySchemes:
    basic:
      type: http
      scheme: basic
    bearer:
      type: http
      scheme: bearer
security:
- bearer: []
- basic: []
