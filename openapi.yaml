openapi: 3.1.0
info:
  title: Statehouse
  description: Remote state for the Terraform and OpenTofu `http` backend.
  version: 0.1.0
paths:
  /api/v1/audit:
    get:
      tags:
      - audit
      summary: Read the audit trail
      description: Shows the projects of which the caller is an admin in whole.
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
        description: Only this workspace.
        required: false
        schema:
          type: string
      - name: principal
        in: query
        description: Only this principal.
        required: false
        schema:
          type: string
      - name: action
        in: query
        description: An action such as `state.write`, or a family such as `lock`.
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
                $ref: '#/components/schemas/Grant'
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
                $ref: '#/components/schemas/Grant'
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
      summary: Revoke an exchanged token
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
      summary: Exchange a JWT for a token that outlasts an apply
      description: RFC 8693. The token cannot be renewed, cannot create tokens or grants, and is judged by today's grants.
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
          description: 'The peer''s IP address: behind a proxy, the proxy''s.'
        at:
          type: string
          format: date-time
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
    Conditions:
      type: object
      description: Globs by JSON Pointer; a bare name means a top-level claim. All must match. `*` stops at `/` and `:`; `**` does not.
      additionalProperties:
        type: string
      propertyNames:
        type: string
    Done:
      type: object
      description: The answer of an action that has nothing to report.
    ExchangeRequest:
      type: object
      description: RFC 8693.
      required:
      - grant_type
      properties:
        expires_in:
          type:
          - integer
          - 'null'
          format: int64
          description: 'Seconds: 7200 unless given, and 43200 at most.'
          minimum: 0
        grant_type:
          type: string
          description: '`urn:ietf:params:oauth:grant-type:token-exchange`'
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
        issuer:
          type: string
        name:
          type: string
        scopes:
          type: array
          items:
            type: string
    NewGrant:
      type: object
      required:
      - issuer
      - claims
      - role
      properties:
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
    NewProject:
      type: object
      required:
      - name
      properties:
        name:
          type: string
          pattern: ^[a-z0-9][a-z0-9._-]{0,62}$
      additionalProperties: false
    NewToken:
      type: object
      required:
      - name
      - role
      properties:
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
                description: 'The peer''s IP address: behind a proxy, the proxy''s.'
              at:
                type: string
                format: date-time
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
            - purge_after_days
            - created_by
            - created_at
            properties:
              created_at:
                type: string
                format: date-time
              created_by:
                type: string
              name:
                type: string
              plan_lock_seconds:
                type: integer
                format: int32
              purge_after_days:
                type: integer
                format: int32
              require_lock:
                type: boolean
        next_cursor:
          type:
          - string
          - 'null'
          description: Pass it as `cursor` for the next page. Null on the last.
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
        status:
          type: integer
          format: int32
          minimum: 0
        title:
          type: string
        type:
          type: string
    Project:
      type: object
      required:
      - name
      - require_lock
      - plan_lock_seconds
      - purge_after_days
      - created_by
      - created_at
      properties:
        created_at:
          type: string
          format: date-time
        created_by:
          type: string
        name:
          type: string
        plan_lock_seconds:
          type: integer
          format: int32
        purge_after_days:
          type: integer
          format: int32
        require_lock:
          type: boolean
    ProjectSettings:
      type: object
      description: The settings to change. The others stay as they are.
      properties:
        plan_lock_seconds:
          type:
          - integer
          - 'null'
          format: int32
          description: How long a plan's lock lasts.
          maximum: 604800
          minimum: 1
        purge_after_days:
          type:
          - integer
          - 'null'
          format: int32
          description: How long a workspace that an admin deleted can be restored.
          maximum: 36500
          minimum: 1
        require_lock:
          type:
          - boolean
          - 'null'
          description: Refuse writes that are made without a lock.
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
      properties:
        revoked:
          type: array
          items:
            type: string
            format: uuid
          description: The tokens that this request revoked.
    Right:
      type: object
      description: A role on a project, or on those of its workspaces that match a glob.
      required:
      - project
      - role
      - sensitive_outputs
      properties:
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
