# Two servers on one PostgreSQL database, for Kubernetes 1.30 or later. Set the image and the settings below, then:
#   (umask 077; openssl rand -hex 32 > token)
#   kubectl create secret generic sequence --from-file=token --from-file=postgres-password
#   kubectl apply -f deploy/kubernetes.yaml
# The file postgres-password must not end in a newline. After a change of the settings or the Secret, run
#   kubectl rollout restart deployment/sequence
apiVersion: v1
kind: ConfigMap
metadata:
  name: sequence
  labels:
    app.kubernetes.io/name: sequence
data:
  # Never use SQLite here: each pod would count in a file of its own, and hand out duplicates.
  sequence.properties: |
    sequence.impl = postgres
    sequence.postgres.url = postgres://sequence@postgres.example.com/sequence?sslmode=verify-full
    # The zone of your business day. A container's own zone is UTC.
    sequence.time_zone = UTC
    # Only a module with a definition, or a section in this file, may draw.
    sequence.unknown_modules = refuse
    # Run `sequence init` once, and add the line that it prints. An empty or wrong database is then refused.
    # sequence.store_id = ...
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sequence
  labels:
    app.kubernetes.io/name: sequence
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: sequence
  template:
    metadata:
      labels:
        app.kubernetes.io/name: sequence
    spec:
      automountServiceAccountToken: false
      # The Service would add variables such as SEQUENCE_PORT, which the server warns of as unknown settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: sequence
      containers:
        - name: sequence
          # Built from deploy/Dockerfile, whose entry point names the settings file.
          image: registry.example.com/sequence:0.1.1
          args: [serve, --listen, "0.0.0.0:7070", --token-file, /run/secrets/sequence/token]
          env:
            - name: SEQUENCE_POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: sequence
                  key: postgres-password
          ports:
            - name: http
              containerPort: 7070
          # The server answers only once it has opened its store.
          startupProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 2
            failureThreshold: 30
          # /healthz does not ask the store, so an outage of the store restarts no pod.
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 10
            timeoutSeconds: 3
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            # Longer than sequence.timeout.
            timeoutSeconds: 6
            failureThreshold: 2
          lifecycle:
            # On SIGTERM the server takes no new connection, so the Service must stop sending them first.
            preStop:
              sleep:
                seconds: 5
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
            limits:
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: settings
              mountPath: /etc/sequence
              readOnly: true
            - name: token
              mountPath: /run/secrets/sequence
              readOnly: true
            # For `sequence import` through `kubectl exec`, which keeps a copy of its input.
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir: {}
        - name: settings
          configMap:
            name: sequence
        - name: token
          secret:
            secretName: sequence
            # 0440: readable by fsGroup.
            defaultMode: 288
            items:
              - key: token
                path: token
---
apiVersion: v1
kind: Service
metadata:
  name: sequence
  labels:
    app.kubernetes.io/name: sequence
spec:
  selector:
    app.kubernetes.io/name: sequence
  ports:
    - name: http
      port: 7070
      targetPort: http
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sequence
  labels:
    app.kubernetes.io/name: sequence
spec:
  maxUnavailable: 1
  # While the store is down no pod is ready, which would otherwise keep a node from being drained.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: sequence
