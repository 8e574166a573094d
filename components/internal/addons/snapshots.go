package addons

import (
	_ "embed"
	"encoding/base64"
	"path"
	"strconv"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-iac/slipway/components/internal/snapshots"
	"github.com/slipway-iac/slipway/internal/releases"
)

const (
	snapshotName = "etcd-snapshot"
	// SnapshotSelector matches the pods that take snapshots.
	SnapshotSelector = "k8s-app=" + snapshotName
	// SnapshotFolder is where a server keeps its own.
	SnapshotFolder = "/var/lib/slipway/snapshots"
	// snapshotSeconds is how long one may take, its upload included.
	snapshotSeconds = 30 * 60
)

var (
	//go:embed scripts/snapshot.sh
	snapshotScript string
	//go:embed scripts/upload.sh
	uploadScript string
)

// Snapshots says when etcd is saved, and where.
type Snapshots struct {
	Schedule  string
	Retention int
	// Prefix starts each one's name.
	Prefix string
	// Taints are the keys of the servers' own. It tolerates no others, and so stays off a server that is down or leaving.
	Taints []string
	// Store is nil when they stay on the servers.
	Store *snapshots.Store
}

// Snapshots declares a CronJob that runs on any one server.
func (d *Deployer) Snapshots(ctx *pulumi.Context, s Snapshots, after []pulumi.Resource) ([]pulumi.Resource, error) {
	settings := []corev1.EnvVar{{Name: "PREFIX", Value: s.Prefix}, {Name: "RETENTION", Value: strconv.Itoa(s.Retention)}}
	save := hostContainer("save", onHost+" >/dev/termination-log")
	save.Env = append([]corev1.EnvVar{{Name: "SCRIPT", Value: literal(snapshotScript)}, {Name: "FOLDER", Value: SnapshotFolder}}, settings...)
	spec := hostPod(save)
	if s.Store != nil {
		secret, err := d.storeSecret(ctx, *s.Store, after)
		if err != nil {
			return nil, err
		}
		after, spec.InitContainers, spec.Containers = []pulumi.Resource{secret}, spec.Containers, []corev1.Container{uploader(settings)}
		spec.Volumes = []corev1.Volume{{Name: "snapshots", VolumeSource: corev1.VolumeSource{
			HostPath: &corev1.HostPathVolumeSource{Path: SnapshotFolder, Type: new(corev1.HostPathDirectoryOrCreate)},
		}}}
	}
	// No kubelet can give itself this label, and so no worker can get at the store's keys.
	spec.NodeSelector, spec.RestartPolicy = map[string]string{controlPlaneRole: ""}, corev1.RestartPolicyNever
	spec.Tolerations = nil
	for _, taint := range s.Taints {
		spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Key: taint, Operator: corev1.TolerationOpExists})
	}
	job := &batchv1.CronJob{TypeMeta: kind("batch/v1", "CronJob"), ObjectMeta: meta(snapshotName), Spec: batchv1.CronJobSpec{
		Schedule: s.Schedule, TimeZone: new("Etc/UTC"), ConcurrencyPolicy: batchv1.ForbidConcurrent, SuccessfulJobsHistoryLimit: new(int32(1)),
	}}
	job.Spec.JobTemplate.Spec = batchv1.JobSpec{BackoffLimit: new(int32(2)), ActiveDeadlineSeconds: new(int64(snapshotSeconds))}
	job.Spec.JobTemplate.Spec.Template.Labels, job.Spec.JobTemplate.Spec.Template.Spec = selector(snapshotName).MatchLabels, spec
	declared, err := d.declare(ctx, job, nil, after)
	return []pulumi.Resource{declared}, err
}

func uploader(settings []corev1.EnvVar) corev1.Container {
	return corev1.Container{
		Name: "upload", Image: releases.RcloneImage, Command: []string{"sh", "-c", literal(uploadScript)}, Env: settings,
		EnvFrom:      []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: snapshotName}}}},
		VolumeMounts: []corev1.VolumeMount{{Name: "snapshots", MountPath: "/snapshots", ReadOnly: true}},
		Resources:    requests("10m", "64Mi"), TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}},
	}
}

func (d *Deployer) storeSecret(ctx *pulumi.Context, store snapshots.Store, after []pulumi.Resource) (pulumi.Resource, error) {
	data := pulumi.StringMap{}
	for name, value := range map[string]string{
		"PLACE": path.Join(store.Bucket, store.Folder), "CA_CERT": store.CACert, "RCLONE_CONFIG": "/dev/null",
		"RCLONE_S3_PROVIDER": "Other", "RCLONE_S3_ENDPOINT": store.Endpoint, "RCLONE_S3_REGION": store.Region, "RCLONE_S3_NO_CHECK_BUCKET": "true",
		"RCLONE_S3_ACCESS_KEY_ID": store.AccessKey, "RCLONE_S3_SECRET_ACCESS_KEY": store.SecretKey,
	} {
		data[name] = pulumi.String(base64.StdEncoding.EncodeToString([]byte(value)))
	}
	return d.declare(ctx, &corev1.Secret{TypeMeta: kind("v1", "Secret"), ObjectMeta: meta(snapshotName)}, pulumi.Map{"data": pulumi.ToSecret(data)}, after)
}
