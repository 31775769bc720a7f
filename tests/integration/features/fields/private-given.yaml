# A private cluster in a network that has its own endpoints.
privateCluster: {enabled: true, skipEndpointCreation: !hides [true, CreateVpcEndpoint]}
vpc: {subnets: {private: {c: {id: "${private 0}"}, d: {id: "${private 1}"}}}}
metadata: {accountID: !differs ["${account}", "999999999999"]}
