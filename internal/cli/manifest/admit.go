package manifest

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/config/crd"
)

// DryRun has the API server admit documents without storing them. For a user who may not write them,
// or a namespace that is yet to be made, it falls back on Offline.
func DryRun(api client.Client) Admitter {
	api = client.WithFieldValidation(client.NewDryRunClient(api), metav1.FieldValidationStrict)
	return func(ctx context.Context, document Document) error {
		err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return createOrUpdate(ctx, api, document) })
		status, _ := errors.AsType[*apierrors.StatusError](err)
		switch {
		case apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot "), apierrors.IsNotFound(err):
			return Offline(ctx, document)
		case apierrors.IsInvalid(err) && status.Status().Details != nil && len(status.Status().Details.Causes) > 0:
			var causes []string
			for _, cause := range status.Status().Details.Causes {
				causes = append(causes, cause.Field+": "+cause.Message)
			}
			return reject(document, causes)
		case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsForbidden(err):
			// Offline words an unknown field better.
			if own := Offline(ctx, document); own != nil {
				return own
			}
			return reject(document, []string{err.Error()})
		}
		return err
	}
}

func createOrUpdate(ctx context.Context, api client.Client, document Document) error {
	document.SetResourceVersion("")
	document.SetUID("")
	document.SetManagedFields(nil)
	err := api.Create(ctx, document.Unstructured)
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	live := document.DeepCopy()
	if err := api.Get(ctx, client.ObjectKeyFromObject(document), live); err != nil {
		return err
	}
	document.SetResourceVersion(live.GetResourceVersion())
	return api.Update(ctx, document.Unstructured)
}

// Offline admits a document with the API server's own code, by the CRDs of this build.
func Offline(ctx context.Context, document Document) error {
	rules, err := rulesOf[document.GetKind()]()
	if err != nil {
		return err
	}
	object := document.Object
	delete(object, "status")
	var causes []string
	tracking := schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}
	for _, path := range pruning.PruneWithOptions(object, rules.structure, true, tracking) {
		causes = append(causes, fmt.Sprintf("%s: there is no such field; "+
			"check its spelling and indentation with kubectl explain %s --recursive",
			path, strings.ToLower(document.GetKind())))
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(object, rules.structure)
	defaulting.Default(object, rules.structure)
	metadata := field.NewPath("metadata")
	problems := slices.Concat(
		apivalidation.ValidateObjectMetaAccessor(document, true, apivalidation.NameIsDNSSubdomain, metadata),
		validation.ValidateCustomResource(nil, object, rules.values),
		listtype.ValidateListSetsAndMaps(nil, rules.structure, object),
	)
	if len(problems) == 0 {
		problems, _ = rules.cel.Validate(ctx, nil, rules.structure, object, nil, celconfig.RuntimeCELCostBudget)
	}
	for _, problem := range problems {
		causes = append(causes, problem.Error())
	}
	if len(causes) > 0 {
		return reject(document, causes)
	}
	// As a new object, it loses any claim to an older one.
	document.SetCreationTimestamp(metav1.Now())
	return nil
}

// rewordings put a fix where the API server gives a regular expression or a type.
var rewordings = []struct {
	original *regexp.Regexp
	plain    string
}{
	{regexp.MustCompile(`Invalid value(: "object")?: (\pL)`), "$2"},
	{
		regexp.MustCompile(`\S+ in body should match '.*KMGTP.*`),
		"give a quantity, such as 2 or 500m for CPU and 512Mi or 2Gi for memory",
	},
	{
		regexp.MustCompile(`Invalid value: "number": \S+ in body must be of type integer.*`),
		"give a whole number, or put a quantity in quotes, as in \"0.5\"",
	},
	{
		regexp.MustCompile(`Invalid value: "(integer|number)": \S+ in body must be of type string.*`),
		"give it a unit, as in 200ms, 90s or 1%, or put it in quotes",
	},
	{regexp.MustCompile(`min must not be above max$`), "$0; lower min or raise max"},
}

// reject leaves out the causes that only follow from another.
func reject(document Document, causes []string) *Rejection {
	direct := slices.DeleteFunc(slices.Clone(causes), func(cause string) bool {
		return strings.Contains(cause, "some validation rules were not checked") ||
			strings.Contains(cause, "evaluating rule") || strings.HasPrefix(cause, `<nil>: Invalid value: "": `)
	})
	if len(direct) == 0 {
		direct = causes
	}
	for i, cause := range direct {
		for _, r := range rewordings {
			cause = r.original.ReplaceAllString(cause, r.plain)
		}
		direct[i] = cause
	}
	slices.Sort(direct)
	return &Rejection{Document: document, Causes: slices.Compact(direct)}
}

type rules struct {
	structure *schema.Structural
	values    validation.SchemaValidator
	cel       *cel.Validator
}

var rulesOf = map[string]func() (rules, error){
	kindCluster: sync.OnceValues(func() (rules, error) { return compile(crd.VMCluster) }),
	kindApp:     sync.OnceValues(func() (rules, error) { return compile(crd.AppTuning) }),
}

func compile(text []byte) (compiled rules, err error) {
	var definition apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(text, &definition); err != nil {
		return rules{}, err
	}
	var properties apiextensions.JSONSchemaProps
	stated := definition.Spec.Versions[0].Schema.OpenAPIV3Schema
	err = apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(stated, &properties, nil)
	if err != nil {
		return rules{}, err
	}
	if compiled.structure, err = schema.NewStructural(&properties); err != nil {
		return rules{}, err
	}
	compiled.cel = cel.NewValidator(compiled.structure, true, celconfig.PerCallLimit)
	compiled.values, _, err = validation.NewSchemaValidator(&properties)
	return compiled, err
}
