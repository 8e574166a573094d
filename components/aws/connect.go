package aws

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/slipway-iac/slipway/components/internal/infra"
)

const (
	requestTimeout = 30 * time.Second
	// maxAttempts outlasts the throttling that a large update causes.
	maxAttempts = 8
)

// connect makes the live half. With another account's credentials, it would find no cluster and plan a new one.
func connect(ctx *pulumi.Context, cluster infra.Cluster, accountID, region string) (*machines, error) {
	settings, err := sdkConfig(ctx, region)
	if err != nil {
		return nil, fmt.Errorf("reading AWS credentials: %w", err)
	}
	const advice = "Slipway watches machines through the AWS SDK, which reads aws:profile, aws:accessKey and aws:assumeRole, " +
		"and the AWS_ variables, but not an explicit provider's settings"
	caller, err := sts.NewFromConfig(settings).GetCallerIdentity(ctx.Context(), nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", advice, err)
	}
	if own := sdk.ToString(caller.Account); own != accountID {
		return nil, fmt.Errorf("the AWS provider uses account %s, and Slipway's own client %s; give both the same: %s", accountID, own, advice)
	}
	return &machines{
		cluster: cluster, ec2: ec2.NewFromConfig(settings), scaling: autoscaling.NewFromConfig(settings),
		elb: elb.NewFromConfig(settings), classic: classic.NewFromConfig(settings),
	}, nil
}

// sdkConfig follows the default provider's settings.
func sdkConfig(ctx *pulumi.Context, region string) (sdk.Config, error) {
	setting := func(key string) string {
		value, _ := ctx.GetConfig("aws:" + key)
		return value
	}
	options := []func(*config.LoadOptions) error{
		config.WithRegion(region), config.WithSharedConfigProfile(setting("profile")), config.WithRetryMaxAttempts(maxAttempts),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(requestTimeout)),
	}
	if key := setting("accessKey"); key != "" {
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(key, setting("secretKey"), setting("token"))))
	}
	settings, err := config.LoadDefaultConfig(ctx.Context(), options...)
	if err != nil {
		return settings, err
	}
	var role struct {
		RoleARN, SessionName string
		ExternalID           *string
	}
	if json.Unmarshal([]byte(cmp.Or(setting("assumeRole"), "{}")), &role) != nil {
		return settings, errors.New("aws:assumeRole is not a map with a roleArn")
	}
	if role.RoleARN != "" {
		settings.Credentials = sdk.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(settings), role.RoleARN,
			func(o *stscreds.AssumeRoleOptions) {
				o.RoleSessionName, o.ExternalID = role.SessionName, role.ExternalID
			}))
	}
	return settings, nil
}
