# The README's flow from curl, offering HTTP/2:  sh flow.sh URL CSV
call() { curl -sS --http2 -w '\n' "$@"; }
call "$1/train" -F "data=@$2" -F name=curl -F target=default
call "$1/proba" -d '{"model": "curl", "data": [{"balance": 1900, "income": 30000, "student": "No"}]}'
call "$1/metrics" -d '{"model": "curl", "threshold": {"min_recall": 0.9}}'
